import { PlanchartError, WorkError } from '../../../machines/model/errors.ts'
import type { ApplyIntent } from '../../../machines/model/files.ts'
import { commitFlagsOf } from '../../../machines/model/landing.ts'
import { LIMITS } from '../../../machines/model/limits.ts'
import type { Plan } from '../../../machines/model/plan.ts'
import type { Report } from '../../../machines/plan/events.ts'
import type { RefusedApply } from '../../../store/git/index.ts'
import { commitMessage, projectOf } from '../../plans/files.ts'
import type { Activity } from '../activity.ts'
import { warn } from '../owned-plan.ts'
import { MergeConflict } from './candidate.ts'
import { partToApply, stagesOf, warnOfLeftOut } from './part.ts'

function restless({ project }: Plan): WorkError {
  const message = `The project changed during each of ${LIMITS.applyRounds} tries to apply`
  // Others push to a branch all day, and a lull will come.
  if (project?.remote) return new WorkError('transient', message)
  return new WorkError('resource', message, { hint: 'Stop whatever is writing to it, then retry.' })
}

function refusal(
  { conflicts, ignoredInTheWay, uncommitted = [], shared }: RefusedApply,
  flags: string[],
): MergeConflict {
  if (shared) {
    const hint = `Commit or stash that work, then retry. Or apply without ${flags.join(' and ')}, which leaves the files uncommitted.`
    return new MergeConflict("The plan's commit would take along your uncommitted work in", shared, hint)
  }
  if (uncommitted.length > 0) {
    const hint = 'Commit those files, then retry. Or apply to the checkout, without --branch.'
    return new MergeConflict('A branch cannot have changes to work that is not committed', uncommitted, hint)
  }
  if (conflicts.length > 0) return new MergeConflict('The project and the plan both changed', conflicts)
  return new MergeConflict('The plan would overwrite ignored files', ignoredInTheWay, 'Move them, then retry.')
}

/** Merges, and builds the commit. The project is only read. */
export async function mergeWithProject(activity: Activity): Promise<Report> {
  const { plan, history, workspace, services } = activity
  if ((plan.rounds ?? 0) >= LIMITS.applyRounds) throw restless(plan)
  const { mode, message: subject, commitPerStep, push } = plan.applyRequest
  const [part, flags, base] = [await partToApply(activity), commitFlagsOf(plan.applyRequest), plan.project?.base]
  const prepared = await workspace.repository.prepareApply({
    revision: part.revision,
    project: await projectOf(services, plan),
    mode,
    message: commitMessage(plan, history.definition, subject),
    stages: commitPerStep && (await stagesOf(activity, part)),
    mustCommit: flags.length > 0,
    isUndo: plan.undoOf !== undefined,
    isFromBase: base !== undefined,
  })
  if ('conflicts' in prepared) throw refusal(prepared, flags)
  if (push && prepared.intent.branch === null && prepared.intent.ref) {
    throw new WorkError('resource', 'HEAD is detached, so there is no branch to push', {
      hint: 'Switch to one, then retry.',
    })
  }

  const { merged: revision, sameTree, branch } = prepared
  const intent = { ...prepared.intent, filesLeftOut: part.leftOut.length || undefined }
  const isOwnTree = sameTree && part.leftOut.length === 0
  const warnings = [...prepared.warnings, ...warnOfLeftOut(activity, part.leftOut)].map((warning) =>
    activity.secrets.mask(warning),
  )
  const startBranch = history.checkpoints.get(plan.baseId ?? '')?.branch
  if (mode.kind !== 'branch' && startBranch !== undefined && branch !== startBranch) {
    const [then, now] = [startBranch, branch].map((name) => (name ? `branch ${name}` : 'a detached HEAD'))
    warnings.push(`The plan began on ${base?.ref ?? then}, and is applied to ${now}.`)
  }
  return { type: 'MERGED', candidate: { revision, isOwnTree, intent, warnings } }
}

/** Writes the project, wholly or not at all. If this throws, nothing of the plan is in it. */
export async function commit(activity: Activity): Promise<Report> {
  const { plan, services, workspace } = activity
  const [intent, project] = [plan.applyIntent as ApplyIntent, await projectOf(services, plan)]
  try {
    const applied = await workspace.repository.writeApply(intent, project)
    return applied === 'moved' ? { type: 'WITHDRAW' } : { type: 'APPLIED', applied }
  } catch (error) {
    const { applied, warnings } = await workspace.repository.settleApply(intent, project).catch((cause: Error) => {
      // The intent stays open, so the next command settles it before anything else.
      const message = `Apply was cut short and could not be settled: ${cause.message}`
      activity.planActor.lose(new PlanchartError('IO_ERROR', message, { cause }))
      throw cause
    })
    warn(activity, warnings)
    if (applied) return { type: 'APPLIED', applied }
    throw error
  }
}
