import { PlanchartError, WorkError } from '../../machines/errors.ts'
import type { Report } from '../../machines/events.ts'
import type { Applied, ApplyIntent, Revision } from '../../machines/files.ts'
import type { Project } from '../../store/catalog/projects.ts'
import { targetOf } from '../owner/applying.ts'
import { commitMessage, projectOf } from '../owner/files.ts'
import { warn } from '../owner/sandbox.ts'
import { takeApplyTurn } from './apply-lock.ts'
import { applyToParent } from './apply-to-parent.ts'
import { finalRevision, MergeConflict, vetCandidate } from './candidate.ts'
import type { Work } from './work.ts'

/** How often the project may change under an apply before we give up on it holding still. */
const MAX_ROUNDS = 5

/** Merges, validates and builds the commit. The project is only read. */
async function prepare(work: Work, project: Project, revision: Revision): Promise<ApplyIntent> {
  const { plan, history, sandbox } = work
  const { mode, message: subject } = plan.applyRequest
  const message = commitMessage(plan, history.definition, subject)
  const prepared = await sandbox.repository.prepareApply({ revision, project, mode, message })
  if ('conflicts' in prepared) {
    const { conflicts, ignoredInTheWay, uncommitted = [] } = prepared
    if (uncommitted.length > 0) {
      const hint = 'Commit those files, then retry. Or apply to the checkout, without --branch.'
      throw new MergeConflict('A branch cannot have changes to work that is not committed', uncommitted, hint)
    }
    if (conflicts.length > 0) throw new MergeConflict('The project and the plan both changed', conflicts)
    throw new MergeConflict('The plan would overwrite ignored files', ignoredInTheWay, 'Move them, then retry.')
  }

  await vetCandidate(work, prepared.merged, prepared.sameTree)
  warn(work, prepared.warnings)
  const startBranch = history.checkpoints.get(plan.baseId ?? '')?.branch
  if (mode.kind !== 'branch' && startBranch !== undefined && prepared.branch !== startBranch) {
    const [then, now] = [startBranch, prepared.branch].map((name) => (name ? `branch ${name}` : 'a detached HEAD'))
    warn(work, [`The plan began on ${then}, and is applied to ${now}.`])
  }
  return prepared.intent
}

/** Wholly or not at all. Gives null if the project changed first. */
async function write(work: Work, project: Project, intent: ApplyIntent): Promise<Applied | null> {
  const { repository } = work.sandbox
  work.send({ type: 'INTEND', intent })
  await work.durable()
  try {
    const written = await repository.writeApply(intent, project)
    if (written !== 'moved') return written
  } catch (error) {
    const settled = await repository.settleApply(intent, project).catch((cause: Error) => {
      // The intent stays open, so the next command settles it before anything else.
      const message = `Apply was cut short and could not be settled: ${cause.message}`
      work.tenure.held.fail(new PlanchartError('IO_ERROR', message, { cause }))
      throw cause
    })
    warn(work, settled.warnings)
    if (settled.applied) return settled.applied
    work.send({ type: 'WITHDRAW' })
    throw error
  }
  work.send({ type: 'WITHDRAW' })
  return null
}

async function applyToProject(work: Work, revision: Revision): Promise<Applied> {
  const project = await projectOf(work.services, work.plan)
  const remote = work.plan.project?.remote
  await takeApplyTurn(work, targetOf(work.plan, project))
  for (let round = 0; round < MAX_ROUNDS; round++) {
    const applied = await write(work, project, await prepare(work, project, revision))
    if (applied) return applied
  }
  const message = `The project changed during each of ${MAX_ROUNDS} tries to apply`
  // Others push to a branch all day, and a lull will come.
  if (remote) throw new WorkError('transient', message)
  throw new WorkError('resource', message, { hint: 'Stop whatever is writing to it, then retry.' })
}

export async function apply(work: Work): Promise<Report> {
  await work.durable()
  await work.services.fault('apply.working')
  const revision = await finalRevision(work)
  const { parent } = work.plan
  if (parent) return { type: 'APPLIED', applied: await applyToParent(work, parent, revision) }
  if (revision) return { type: 'APPLIED', applied: await applyToProject(work, revision) }
  await vetCandidate(work, null, true)
  return { type: 'APPLIED', applied: { branch: null, commit: null, filesChanged: 0 } }
}
