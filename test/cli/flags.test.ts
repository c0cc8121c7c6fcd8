import { expect, test } from 'vitest'
import { steps } from '../support/world.ts'
import { FAILS_UNTIL_FIXED, Shell } from './shell.ts'

function withIgnoredFiles() {
  const shell = new Shell()
  shell.write('.gitignore', '*.local\n')
  shell.commit()
  for (const name of ['always', 'once']) shell.write(`${name}.local`, `${name}\n`)
  return shell
}

test("run --include adds to the project's own, for that plan and its forks alone", async () => {
  const shell = withIgnoredFiles()
  await shell.json(0, 'project', 'create', 'app', '--path', shell.project, '--include', 'always.local')
  const needsBoth = { steps: steps(`${FAILS_UNTIL_FIXED} && cat always.local once.local`) }
  const id = await shell.ran(1, needsBoth, '--include', 'once.local')
  expect((await shell.json(0, 'project', 'show', 'app')).data.include).toEqual(['always.local'])

  shell.fix()
  const fork = (await shell.json(0, 'plan', 'fork', id)).data.plan_id
  await shell.json(0, 'plan', 'execute', fork)
  await shell.ran(0, { steps: steps('test -e always.local && test ! -e once.local') })
})
