import type { Validation } from '../../../machines/model/action.ts'
import { WorkError, type WorkErrorOptions } from '../../../machines/model/errors.ts'
import type { Revision } from '../../../machines/model/files.ts'
import { textOnly } from '../../../machines/model/invariants.ts'
import { listPaths } from '../../../machines/model/paths.ts'
import type { Report } from '../../../machines/plan/events.ts'
import { type Activity, TryFailed } from '../activity.ts'
import { hasChecks, runChecks } from '../enforce.ts'
import { setUp } from '../setup.ts'
import { closeSandbox, NotJudged, refuse, runValidations, takeBackRewrites } from '../validate.ts'
import { runHooks } from './hooks.ts'
import { applyWithout } from './part.ts'

export class MergeConflict extends WorkError {
  override readonly name = 'MergeConflict'

  constructor(what: string, paths: string[], hint?: string) {
    super('merge_conflict', `${what}: ${listPaths(paths)}`, { hint, output: paths.join('\n') })
  }
}

/** What failed was not in the sandbox, so there is nothing there to mend until a sync has brought it. */
function onMergedFiles(activity: Activity, thrown: unknown): unknown {
  const { plan } = activity
  const error = thrown instanceof TryFailed ? thrown.cause : undefined
  if (!(error instanceof WorkError) || error.category === 'transient') return thrown
  const newer = plan.parent ? "its parent's" : "the project's"
  const leftOut = plan.applyRequest.mode.kind === 'branch' ? ' A branch leaves out work that is not committed.' : ''
  const hint = `It failed on the plan merged with ${newer} newer files. Sync, mend it in the sandbox, and retry.${leftOut}`
  const advice: WorkErrorOptions = plan.candidate?.intent?.filesLeftOut
    ? {
        hint: 'It failed on the part that you chose. Choose more, or apply it all.',
        remedy: applyWithout(activity, 'paths'),
      }
    : { hint, remedy: { move: 'sync' } }
  const advised = new WorkError(error.category, error.message, { output: error.output, ...advice })
  return new TryFailed(Object.assign(advised, { name: error.name }), (thrown as TryFailed).mode)
}

/** An invariant can be added after the files have passed. */
function dueForNewRules({ history }: Activity): Validation[] {
  const judged = textOnly(history.judgedInvariants)
  if (textOnly(history.invariants).every((text) => judged.includes(text))) return []
  return history.definition.action.validations.filter(({ subject }) => subject === 'invariants')
}

/** Holds the files that apply would write to the invariants, and to the validations unless those have passed them. */
async function check(activity: Activity, candidate: Revision | null, isOwnTree: boolean): Promise<void> {
  const hasPassed = isOwnTree && activity.plan.validated === activity.plan.head?.id
  const due = hasPassed ? dueForNewRules(activity) : activity.history.definition.action.validations
  const validates = due.length > 0
  if (!validates && !hasChecks(activity)) return

  await activity.workspace.open(activity)
  await activity.durable()
  try {
    const files = isOwnTree ? activity.plan.head?.revision : candidate
    if (files && !isOwnTree) await activity.workspace.checkout.restore(files)
    await setUp(activity, files)
    await runChecks(activity)
    if (validates && hasChecks(activity)) await takeBackRewrites(activity, "An invariant's check", files)
    const failures = await runValidations(activity, files, due)
    if (failures.length > 0) throw refuse(failures)
  } catch (thrown) {
    throw isOwnTree || thrown instanceof NotJudged ? thrown : onMergedFiles(activity, thrown)
  } finally {
    if (!activity.isStopped) await closeSandbox(activity)
  }
}

/** With no project there has been no merge, and it is the scratch folder that is checked. */
export async function validateCandidate(activity: Activity): Promise<Report> {
  const { revision = null, isOwnTree = true, intent } = activity.plan.candidate ?? {}
  await check(activity, revision, isOwnTree)
  return {
    type: 'PASSED',
    intent: intent?.ref && activity.plan.applyRequest.verify ? await runHooks(activity, intent) : undefined,
  }
}
