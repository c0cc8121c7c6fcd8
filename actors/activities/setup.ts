import { existsSync } from 'node:fs'
import { readFile } from 'node:fs/promises'
import { join } from 'node:path'
import type { Setup } from '../../machines/model/action.ts'
import { WorkError } from '../../machines/model/errors.ts'
import type { Revision } from '../../machines/model/files.ts'
import { listPaths } from '../../machines/model/paths.ts'
import { classify } from '../agents/classify/index.ts'
import { cwdOf } from '../plans/files.ts'
import { MANIFESTS, matchPaths } from '../plans/patterns.ts'
import { type Activity, TryFailed } from './activity.ts'
import { digestOf } from './digest.ts'
import { warn } from './owned-plan.ts'
import { shell } from './shell.ts'
import { Try } from './try.ts'

type Files = Revision | null | undefined

const INSTALLED = ['node_modules', '.venv', 'venv']

/** Whether the sandbox lacks the dependencies of these files. */
export async function needsSetup({ plan, history, workspace }: Activity, files: Files): Promise<boolean> {
  if (!history.definition.action.setup) return false
  const { setUp, setUpOn } = plan.checkout
  if (!setUp || !files) return !setUp
  return setUpOn === undefined || workspace.changesSetupInputs(setUpOn, files.commit)
}

/** Many projects ignore their lock file, and no checkpoint shows a change to that. */
async function ignoredInputsOf({ workspace, plan }: Activity, { inputs = MANIFESTS }: Setup): Promise<string> {
  const { checkout } = workspace
  const files = (await checkout.ignoredPaths()).filter((path) => !path.endsWith('/'))
  const paths = await matchPaths(
    files.map((path) => ({ path })),
    inputs,
    plan,
  )
  const contents = await Promise.all(
    paths.map((path) => readFile(join(checkout.path, path), 'base64').catch(() => null)),
  )
  return digestOf(paths, contents)
}

/** With no `setup`, dependencies that were copied in stay as they were, whatever becomes of the manifests. */
async function warnOfStaleCopies(activity: Activity, { commit }: Revision): Promise<void> {
  const { plan, history, workspace, run } = activity
  const start = history.checkpoints.get(plan.baseId ?? '')?.revision?.commit
  if (run.warned.has(commit) || !start || start === commit) return
  run.warned.add(commit)
  const [copied] = INSTALLED.filter((name) => existsSync(join(cwdOf(activity.services.dataDir, plan), name)))
  const changed = copied ? await matchPaths(await workspace.repository.changes(start, commit), MANIFESTS, plan) : []
  if (changed.length === 0) return
  warn(activity, [
    `${listPaths(changed)} changed, and the action has no \`setup\`. Unless a step installed that, the checks run on the old ${copied}.`,
  ])
}

async function refuseChanges({ workspace }: Activity, { commit }: Revision): Promise<void> {
  const { commit: after } = await workspace.checkout.captureSetup(commit)
  const paths = after === commit ? [] : (await workspace.repository.changes(commit, after)).map(({ path }) => path)
  if (paths.length === 0) return
  const hint =
    'Make that part of the setup a step, and reload. Or have git ignore the files: in the sandbox, or in the project and then `plan sync`.'
  const message = `Setup changed files that git does not ignore: ${listPaths(paths)}`
  throw new TryFailed(new WorkError('execution', message, { hint }), 'shell')
}

async function run(activity: Activity, setup: Setup, files: Files): Promise<void> {
  // One that is cut short leaves the dependencies of no tree at all.
  activity.send({ type: 'SANDBOX', checkout: { ...activity.plan.checkout, setUp: false } })
  const attempt = new Try(activity, { title: 'Setup', label: 'setup', mode: 'shell', timeoutMs: setup.timeoutMs })
  const cache = setup.cache && new (await import('./setup-cache.ts')).SetupCache(attempt, setup, files?.commit)
  await attempt.run(async () => (cache && (await attempt.own(() => cache.restore()))) || shell(attempt, setup))
  if (files) await refuseChanges(activity, files)
  const ignoredInputs = files ? await ignoredInputsOf(activity, setup) : undefined
  activity.send({
    type: 'SANDBOX',
    checkout: { ...activity.plan.checkout, setUp: true, setUpOn: files?.commit, ignoredInputs },
  })
  if (cache) await cache.save()
}

/** Runs the action's `setup`, unless the sandbox has the dependencies of the files that it holds. */
export async function setUp(activity: Activity, files: Files = activity.plan.head?.revision): Promise<void> {
  const { setup } = activity.history.definition.action
  const isChecking = files && activity.name === 'validating'
  if (!setup) return isChecking ? warnOfStaleCopies(activity, files) : undefined
  const isStale =
    (await needsSetup(activity, files)) ||
    (isChecking && (await ignoredInputsOf(activity, setup)) !== activity.plan.checkout.ignoredInputs)
  if (isStale) await run(activity, setup, files)
}

/**
 * `setUp`, while steps are left. One step may edit a manifest and the next its lock file, and in between nothing can be
 * installed. So where the plan has changed the inputs, a failure only warns: the validations will insist.
 */
export async function setUpMidway(activity: Activity, files: Files = activity.plan.head?.revision): Promise<void> {
  const { workspace } = activity
  const failedOn = activity.run.setupFailedOn
  if (files && failedOn && !(await workspace.changesSetupInputs(failedOn, files.commit))) return
  try {
    await setUp(activity, files)
  } catch (thrown) {
    if (!(thrown instanceof TryFailed) || activity.isStopped || !files) throw thrown
    const { message, category } = classify(thrown.cause, 'shell', activity.secrets)
    if (category === 'transient' || !(await workspace.changesSetupInputs(files.base, files.commit))) throw thrown
    activity.run.setupFailedOn = files.commit
    warn(activity, [`${message}, now that the plan has changed its inputs. It runs again before the validations.`])
    await workspace.checkout.restore(files)
  }
}
