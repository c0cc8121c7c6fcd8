import { WorkError } from '../../machines/errors.ts'
import type { Revision } from '../../machines/files.ts'
import { listPaths } from '../../machines/paths.ts'
import { conflictsOf } from '../owner/files.ts'
import { enforceProtection, hasChecks, runChecks } from './enforce.ts'
import { openSandbox } from './setup.ts'
import { closeSandbox, refuse, runValidations } from './validate.ts'
import type { Work } from './work.ts'

export class MergeConflict extends WorkError {
  override readonly name = 'MergeConflict'

  constructor(what: string, paths: string[], hint?: string) {
    super('merge_conflict', `${what}: ${listPaths(paths)}`, { hint, output: paths.join('\n') })
  }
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

  await openSandbox(work)
  await work.durable()
  try {
    if (candidate && !isOwnTree) await work.sandbox.checkout.restore(candidate)
    await runChecks(work)
    const failures = validates ? await runValidations(work) : []
    if (failures.length > 0) throw refuse(failures)
  } finally {
    if (!work.isStopped) await closeSandbox(work, true)
  }
}
