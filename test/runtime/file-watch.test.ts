import { appendFileSync, renameSync } from 'node:fs'
import { join } from 'node:path'
import { expect, onTestFinished, test } from 'vitest'
import { until, World } from '../support/world.ts'

test('a shell’s files are checkpointed in new and moved folders, beside an ignored file that never rests', async () => {
  const world = new World()
  world.write('.gitignore', '*.log\n')
  const plan = await world.open({ maxFileBytes: 1000 }).plans.blank({ project: world.project, description: 'Edit' })
  const { sandboxPath } = await plan.open()
  const logging = setInterval(() => appendFileSync(join(sandboxPath, 'server.log'), '.'), 50)
  onTestFinished(() => clearInterval(logging))
  const [stop, warnings] = [new AbortController(), [] as string[]]
  const exited = plan.shell(['sleep', '120'], { signal: stop.signal, onWarning: (message) => warnings.push(message) })
  const isSaved = (label: string) => until(async () => (await plan.checkpoints()).checkpoints.at(-1).label === label)

  world.write('a/b/one', '1', sandboxPath)
  await isSaved('Added a/b/one')
  renameSync(join(sandboxPath, 'a'), join(sandboxPath, 'c'))
  await isSaved('Changed a/b/one, c/b/one')
  world.write('c/b/one', '2', sandboxPath)
  await isSaved('Edited c/b/one')

  world.write('huge', 'x'.repeat(2000), sandboxPath)
  await until(() => warnings.length > 0)
  expect(warnings).toEqual([expect.stringMatching(/^No checkpoint could be taken.*huge/)])
  clearInterval(logging)
  await plan.cancel()
  stop.abort()
  expect(await exited).toMatchObject({ state: 'cancelled', program: { exitCode: null, signal: 'SIGHUP' } })
})
