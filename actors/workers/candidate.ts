import { WorkError } from '../../machines/errors.ts'
import type { Revision } from '../../machines/files.ts'
import { listPaths } from '../../machines/paths.ts'
import { conflictsOf } from '../owner/files.ts'
import { enforceProtection, hasChecks, runChecks } from './enforce.ts'
import { setUp } from './setup.ts'
import { closeSandbox, refuse, runValidations, takeBackRewrites } from './validate.ts'
import { TryFailed, type Work } from './work.ts'

export class MergeConflict extends WorkError {
  override readonly name = 'MergeConflict'

  constructor(what: string, paths: string[], hint?: string) {
    super('merge_conflict', `${what}: ${listPaths(paths)}`, { hint, output: paths.join('\n') })
  }
}

/** What failed was not in the sandbox, so there is nothing there to mend until a sync has brought it. */
function onMergedFiles({ plan }: Work, thrown: unknown): unknown {
  const error = thrown instanceof TryFailed ? thrown.cause : undefined
  if (!(error instanceof WorkError) || error.category === 'transient') return thrown
  const newer = plan.parent ? "its parent's" : "the project's"
  const leftOut = plan.applyRequest.mode.kind === 'branch' ? ' A branch leaves out work that is not committed.' : ''
  const hint = `It failed on the plan merged with ${newer} newer files. Sync, mend it in the sandbox, and retry.${leftOut}`
  const advised = new WorkError(error.category, error.message, { output: error.output, hint, remedy: { move: 'sync' } })
  return new TryFailed(Object.assign(advised, { name: error.name }), (thrown as TryFailed).mode)
}

/** The plan's files as they are to be applied, edits made by hand included. Throws if they may not be. */
export async function finalRevision(work: Work): Promise<Revision | null> {
  await work.sandbox.seal(work)
  const revision = work.plan.head?.revision
  if (!revision) return null
  const marked = await conflictsOf(work.services, work.plan)
  if (marked.length > 0) {
    throw new MergeConflict('Conflict markers are left in', marked, 'Resolve them in the sandbox, then retry.')
  }
  await enforceProtection(work, revision.base, revision.commit)
  return revision
}

/** Holds the files that apply would write to the invariants, and to the validations unless those have passed them. */
export async function vetCandidate(work: Work, candidate: Revision | null, isOwnTree: boolean): Promise<void> {
  const hasPassed = isOwnTree && work.plan.validated === work.plan.head?.id
  const validates = !hasPassed && work.history.definition.action.validations.length > 0
  if (!validates && !hasChecks(work)) return

  await work.sandbox.open(work)
  await work.durable()
  try {
    const files = isOwnTree ? work.plan.head?.revision : candidate
    if (files && !isOwnTree) await work.sandbox.checkout.restore(files)
    await setUp(work, files)
    await runChecks(work)
    if (validates && hasChecks(work)) await takeBackRewrites(work, "An invariant's check", files)
    const failures = validates ? await runValidations(work, files) : []
    if (failures.length > 0) throw refuse(failures)
  } catch (thrown) {
    throw isOwnTree ? thrown : onMergedFiles(work, thrown)
  } finally {
    if (!work.isStopped) await closeSandbox(work, true)
  }
}
