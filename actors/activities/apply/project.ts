import { PlanchartError, WorkError } from '../../../machines/model/errors.ts'
import type { Applied, ApplyIntent, Revision } from '../../../machines/model/files.ts'
import type { Report } from '../../../machines/plan/events.ts'
import type { Project } from '../../../store/catalog/entries.ts'
import { commitMessage, projectOf } from '../../plans/files.ts'
import type { Activity } from '../activity.ts'
import { takeApplyTurn } from '../apply-lock.ts'
import { warn } from '../workspace.ts'
import { checkCandidate, finalRevision, MergeConflict } from './candidate.ts'
import { applyToParent } from './parent.ts'
import { targetOf } from './turn.ts'

/** How often the project may change under an apply before we give up on it holding still. */
const MAX_ROUNDS = 5

/** Merges, validates and builds the commit. The project is only read. */
async function prepare(activity: Activity, project: Project, revision: Revision): Promise<ApplyIntent> {
  const { plan, history, sandbox } = activity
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

  await checkCandidate(activity, prepared.merged, prepared.sameTree)
  warn(activity, prepared.warnings)
  const startBranch = history.checkpoints.get(plan.baseId ?? '')?.branch
  if (mode.kind !== 'branch' && startBranch !== undefined && prepared.branch !== startBranch) {
    const [then, now] = [startBranch, prepared.branch].map((name) => (name ? `branch ${name}` : 'a detached HEAD'))
    warn(activity, [`The plan began on ${then}, and is applied to ${now}.`])
  }
  return prepared.intent
}

/** Wholly or not at all. Gives null if the project changed first. */
async function write(activity: Activity, project: Project, intent: ApplyIntent): Promise<Applied | null> {
  const { repository } = activity.sandbox
  activity.send({ type: 'INTEND', intent })
  await activity.durable()
  try {
    const written = await repository.writeApply(intent, project)
    if (written !== 'moved') return written
  } catch (error) {
    const settled = await repository.settleApply(intent, project).catch((cause: Error) => {
      // The intent stays open, so the next command settles it before anything else.
      const message = `Apply was cut short and could not be settled: ${cause.message}`
      activity.tenure.held.fail(new PlanchartError('IO_ERROR', message, { cause }))
      throw cause
    })
    warn(activity, settled.warnings)
    if (settled.applied) return settled.applied
    activity.send({ type: 'WITHDRAW' })
    throw error
  }
  activity.send({ type: 'WITHDRAW' })
  return null
}

async function applyToProject(activity: Activity, revision: Revision): Promise<Applied> {
  const project = await projectOf(activity.services, activity.plan)
  const remote = activity.plan.project?.remote
  await takeApplyTurn(activity, targetOf(activity.plan, project))
  for (let round = 0; round < MAX_ROUNDS; round++) {
    const applied = await write(activity, project, await prepare(activity, project, revision))
    if (applied) return applied
  }
  const message = `The project changed during each of ${MAX_ROUNDS} tries to apply`
  // Others push to a branch all day, and a lull will come.
  if (remote) throw new WorkError('transient', message)
  throw new WorkError('resource', message, { hint: 'Stop whatever is writing to it, then retry.' })
}

export async function apply(activity: Activity): Promise<Report> {
  await activity.durable()
  await activity.services.fault('apply.working')
  const revision = await finalRevision(activity)
  const { parent } = activity.plan
  if (parent) return { type: 'APPLIED', applied: await applyToParent(activity, parent, revision) }
  if (revision) return { type: 'APPLIED', applied: await applyToProject(activity, revision) }
  await checkCandidate(activity, null, true)
  return { type: 'APPLIED', applied: { branch: null, commit: null, filesChanged: 0 } }
}
