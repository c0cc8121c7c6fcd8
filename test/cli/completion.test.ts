import { spawnSync } from 'node:child_process'
import { chmodSync, existsSync } from 'node:fs'
import { join } from 'node:path'
import { afterEach, expect, test, vi } from 'vitest'
import { BIN } from '../processes/built.ts'
import { Shell } from './shell.ts'

afterEach(() => void vi.restoreAllMocks())

test('completion offers commands, flags, choices, plans, checkpoints and names', async () => {
  const shell = new Shell()
  const id = await shell.ran(0, { steps: [{ name: 'add note', run: 'true' }] })
  const elsewhere = await shell.unstarted({})
  const offered = async (line: string) =>
    (await shell.text('completion', 'bash', '--', ...line.split(' '))).match(/^.*(?=\t)/gm) ?? []
  expect(await offered('plan status ')).toEqual([elsewhere, id])

  vi.spyOn(process, 'cwd').mockReturnValue(shell.project)
  const nowhere = join(shell.root, 'nowhere')
  for (const [line, words] of Object.entries({
    pl: ['plan'],
    '--format json plan rollb': ['rollback'],
    'plan revert --r': ['--reason'],
    'plan list --state=op': ['open'],
    'plan list --state = op': ['open'],
    'completion z': ['zsh'],
    'plan status ': [id],
    [`plan status ${elsewhere.slice(0, -1).toLowerCase()}`]: [elsewhere],
    'plan rollback -y ': ['add note', 'base', id],
    [`plan diff ${id} --from b`]: ['base'],
    'plan logs --step ': ['add note'],
    'chart --plan l': ['last'],
    'plan use j': ['job'],
    'plan use job local/': ['local/project'],
    'automation-profile show t': ['trusted'],
    'plan rollback ZZZZ ': [],
    'plan diff -- ': [],
    'plan nonsense ': [],
    'nonsense ': [],
    'run ': [],
    [`--data-dir ${nowhere} plan status `]: [],
  })) {
    expect(await offered(line), line).toEqual(words)
  }
  expect(existsSync(nowhere)).toBe(false)
  await shell.json(2, 'completion', 'csh')
})

/** Each asks for what follows `planchart plan status`. Of zsh's completion system, only its entry is a stand-in. */
const DRIVERS = {
  bash: 'COMP_WORDS=(planchart plan status ""); COMP_CWORD=3; _planchart; echo "${COMPREPLY[@]}"',
  zsh: '_describe() { print -l $candidates }; words=(planchart plan status ""); CURRENT=4; _planchart',
  fish: 'complete -C "planchart plan status "',
}

test.for(Object.entries(DRIVERS))('the script gives %s the ids of plans', async ([name, driver], { skip }) => {
  skip(spawnSync(name, ['--version']).error !== undefined, `${name} is not installed`)
  const shell = new Shell()
  const id = await shell.unstarted({ description: '$(echo no)' })
  chmodSync(shell.write('planchart', `#!/bin/sh\nexec "${process.execPath}" "${BIN}" "$@"\n`, shell.root), 0o755)
  const script = `${name === 'zsh' ? 'compdef() { }\n' : ''}${await shell.text('completion', name)}${driver}`
  const env = { ...process.env, PATH: `${shell.root}:${process.env.PATH}`, PLANCHART_FORMAT: 'json' }
  const { stdout, stderr } = spawnSync(name, ['-c', script], { cwd: shell.root, env, encoding: 'utf8' })
  expect(stdout, stderr).toMatch(new RegExp(`^${id}(.queued: \\$\\(echo no\\))?\n$`))
})
