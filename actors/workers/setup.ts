import { WorkError } from '../../machines/errors.ts'
import { listPaths } from '../../machines/paths.ts'
import { shell } from './shell.ts'
import { Try } from './try.ts'
import { TryFailed, type Work } from './work.ts'

/** Makes the sandbox hold the last live checkpoint, with the action's `setup` run in it once. */
export async function openSandbox(work: Work): Promise<void> {
  const { sandbox } = work
  await sandbox.open(work)
  const { setup } = work.history.definition.action
  if (!setup || work.plan.checkout.setUp) return

  const attempt = new Try(work, { title: 'Setup', label: 'setup', mode: 'shell', timeoutMs: setup.timeoutMs })
  await attempt.run(() => shell(attempt, setup.run))

  const before = work.plan.head?.revision?.commit
  const after = before && (await sandbox.checkout.capture(before, 'Setup')).commit
  if (before && after && after !== before) {
    const paths = (await sandbox.repository.changes(before, after)).map(({ path }) => path)
    const hint = 'Have git ignore them, or make that part of the setup a step. Then retry, with --reload if need be.'
    const message = `Setup changed files that git does not ignore: ${listPaths(paths)}`
    throw new TryFailed(new WorkError('execution', message, { hint }), 'shell')
  }
  work.send({ type: 'SANDBOX', checkout: { ...work.plan.checkout, setUp: true } })
}
