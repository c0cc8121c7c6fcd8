import type { Setup } from '../../machines/action.ts'
import { WorkError } from '../../machines/errors.ts'
import type { Revision } from '../../machines/files.ts'
import { listPaths } from '../../machines/paths.ts'
import { classify } from '../classify.ts'
import { warn } from '../owner/sandbox.ts'
import { shell } from './shell.ts'
import { Try } from './try.ts'
import { TryFailed, type Work } from './work.ts'

type Files = Revision | null | undefined

/** For each piece of work, the commit on which `setup` last failed and was passed over. */
const passedOver = new WeakMap<Work, string>()

async function isSetUpFor({ plan, sandbox }: Work, files: Files): Promise<boolean> {
  const { setUp, setUpOn } = plan.checkout
  if (!setUp || !files) return setUp
  return setUpOn !== undefined && !(await sandbox.changesSetupInputs(setUpOn, files.commit))
}

async function refuseChanges({ sandbox }: Work, { commit }: Revision): Promise<void> {
  const { commit: after } = await sandbox.checkout.captureSetup(commit)
  const paths = after === commit ? [] : (await sandbox.repository.changes(commit, after)).map(({ path }) => path)
  if (paths.length === 0) return
  const hint =
    'Make that part of the setup a step, and reload. Or have git ignore the files: in the sandbox, or in the project and then `plan sync`.'
  const message = `Setup changed files that git does not ignore: ${listPaths(paths)}`
  throw new TryFailed(new WorkError('execution', message, { hint }), 'shell')
}

async function run(work: Work, setup: Setup, files: Files): Promise<void> {
  // One that is cut short leaves the dependencies of no tree at all.
  work.send({ type: 'SANDBOX', checkout: { ...work.plan.checkout, setUp: false } })
  const attempt = new Try(work, { title: 'Setup', label: 'setup', mode: 'shell', timeoutMs: setup.timeoutMs })
  await attempt.run(() => shell(attempt, setup))
  if (files) await refuseChanges(work, files)
  work.send({ type: 'SANDBOX', checkout: { ...work.plan.checkout, setUp: true, setUpOn: files?.commit } })
}

/** Runs the action's `setup`, unless the sandbox has the dependencies of the files that it holds. */
export async function setUp(work: Work, files: Files = work.plan.head?.revision): Promise<void> {
  const { setup } = work.history.definition.action
  if (setup && !(await isSetUpFor(work, files))) await run(work, setup, files)
}

/**
 * `setUp`, while steps are left. One step may edit a manifest and the next its lock file, and in between nothing can be
 * installed. So where the plan has changed the inputs, a failure only warns: the validations will insist.
 */
export async function setUpMidway(work: Work, files: Files = work.plan.head?.revision): Promise<void> {
  const { sandbox } = work
  const failedOn = passedOver.get(work)
  if (files && failedOn && !(await sandbox.changesSetupInputs(failedOn, files.commit))) return
  try {
    await setUp(work, files)
  } catch (thrown) {
    if (!(thrown instanceof TryFailed) || work.isStopped || !files) throw thrown
    const { message, category } = classify(thrown.cause, 'shell', work.secrets)
    if (category === 'transient' || !(await sandbox.changesSetupInputs(files.base, files.commit))) throw thrown
    passedOver.set(work, files.commit)
    warn(work, [`${message}, now that the plan has changed its inputs. It runs again before the validations.`])
    await sandbox.checkout.restore(files)
  }
}
