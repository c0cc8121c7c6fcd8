import { WorkError } from '../../../machines/model/errors.ts'
import type { Revision } from '../../../machines/model/files.ts'
import { listPaths } from '../../../machines/model/paths.ts'
import { conflictsOf } from '../../plans/files.ts'
import { type Activity, TryFailed } from '../activity.ts'
import { enforceProtection, hasChecks, runChecks } from '../enforce.ts'
import { setUp } from '../setup.ts'
import { closeSandbox, refuse, runValidations, takeBackRewrites } from '../validate.ts'

export class MergeConflict extends WorkError {
  override readonly name = 'MergeConflict'

  constructor(what: string, paths: string[], hint?: string) {
    super('merge_conflict', `${what}: ${listPaths(paths)}`, { hint, output: paths.join('\n') })
  }
}

/** What failed was not in the sandbox, so there is nothing there to mend until a sync has brought it. */
function onMergedFiles({ plan }: Activity, thrown: unknown): unknown {
  const error = thrown instanceof TryFailed ? thrown.cause : undefined
  if (!(error instanceof WorkError) || error.category === 'transient') return thrown
  const newer = plan.parent ? "its parent's" : "the project's"
  const leftOut = plan.applyRequest.mode.kind === 'branch' ? ' A branch leaves out work that is not committed.' : ''
  const hint = `It failed on the plan merged with ${newer} newer files. Sync, mend it in the sandbox, and retry.${leftOut}`
  const advised = new WorkError(error.category, error.message, { output: error.output, hint, remedy: { move: 'sync' } })
  return new TryFailed(Object.assign(advised, { name: error.name }), (thrown as TryFailed).mode)
}

/** The plan's files as they are to be applied, edits made by hand included. Throws if they may not be. */
export async function finalRevision(activity: Activity): Promise<Revision | null> {
  await activity.sandbox.seal(activity)
  const revision = activity.plan.head?.revision
  if (!revision) return null
  const marked = await conflictsOf(activity.services, activity.plan)
  if (marked.length > 0) {
    throw new MergeConflict('Conflict markers are left in', marked, 'Resolve them in the sandbox, then retry.')
  }
  await enforceProtection(activity, revision.base, revision.commit)
  return revision
}

/** Holds the files that apply would write to the invariants, and to the validations unless those have passed them. */
export async function checkCandidate(
  activity: Activity,
  candidate: Revision | null,
  isOwnTree: boolean,
): Promise<void> {
  const hasPassed = isOwnTree && activity.plan.validated === activity.plan.head?.id
  const validates = !hasPassed && activity.history.definition.action.validations.length > 0
  if (!validates && !hasChecks(activity)) return

  await activity.sandbox.open(activity)
  await activity.durable()
  try {
    const files = isOwnTree ? activity.plan.head?.revision : candidate
    if (files && !isOwnTree) await activity.sandbox.checkout.restore(files)
    await setUp(activity, files)
    await runChecks(activity)
    if (validates && hasChecks(activity)) await takeBackRewrites(activity, "An invariant's check", files)
    const failures = validates ? await runValidations(activity, files) : []
    if (failures.length > 0) throw refuse(failures)
  } catch (thrown) {
    throw isOwnTree ? thrown : onMergedFiles(activity, thrown)
  } finally {
    if (!activity.isStopped) await closeSandbox(activity, true)
  }
}
