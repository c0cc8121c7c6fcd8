import { REVERT, type Step } from '../../machines/model/action.ts'
import { WorkError } from '../../machines/model/errors.ts'
import type { Revision } from '../../machines/model/files.ts'
import { listPaths } from '../../machines/model/paths.ts'
import type { UndoOf } from '../../machines/model/plan.ts'
import { conflictsOf } from '../plans/files.ts'
import { listedIn, undosLeft } from '../plans/undo-plan.ts'
import { inheritedByForks, reliance } from '../plans/undos.ts'
import type { Activity } from './activity.ts'
import { MergeConflict } from './apply/candidate.ts'
import { warn } from './owned-plan.ts'
import { runUndo, STAYS } from './undo.ts'

// The two steps of the plan that undoes an applied one.

const RESOLVE = 'Resolve the markers in the sandbox, then retry.'

/** A conflict leaves its markers as a live checkpoint, so the next try has only to find them gone. */
async function revert(activity: Activity, step: Step, { change }: UndoOf): Promise<Revision | undefined> {
  const { plan, history, workspace, services } = activity
  const { head, nextStep } = plan
  if (!change || !head?.revision) return undefined
  const label = `${step.name}, with conflicts`
  if (history.lineage().some((each) => each.kind === 'partial' && each.label === label)) {
    const marked = await conflictsOf(services, plan)
    if (marked.length > 0) throw new MergeConflict('Conflict markers are left in', marked, RESOLVE)
    return undefined
  }

  const { repository, checkout } = workspace
  const { commit, conflicts } = await repository.revert(change, head.revision.commit)
  if (commit === head.revision.commit) warn(activity, ['The project no longer holds any of the changes to take back.'])
  const revision = { ...head.revision, commit }
  await repository.hold([commit], head.revision.commit)
  await checkout.restore(revision)
  await workspace.noteChange(activity, head.revision.commit, commit)
  if (conflicts.length === 0) return revision

  const place = { kind: 'partial', stepIndex: nextStep, label, parentId: head.id } as const
  activity.send({ type: 'CHECKPOINT', checkpoint: { ...place, revision, conflicts }, keep: true })
  const marked = await repository.withMarkers(commit, conflicts)
  const unmarked = conflicts.filter((path) => !marked.includes(path))
  const check = `No markers can show it in ${listPaths(unmarked)}: leave each in the sandbox as it should be, then retry.`
  const hint = [marked.length > 0 && RESOLVE, unmarked.length > 0 && check].filter(Boolean).join(' ')
  throw new MergeConflict('What is to be taken back has been changed since, in', conflicts, hint)
}

/** Runs just the undos that were approved. Each is marked on the source as it ends, and so never runs again. */
async function runUndos(activity: Activity, step: Step, { planId }: UndoOf): Promise<undefined> {
  const { services, peers, workspace } = activity
  if (activity.plan.goal.skipsUndos) {
    warn(activity, [`The undos of plan ${planId} were skipped: ${STAYS}.`])
    return undefined
  }
  const source = await services.journal.find(planId)
  if (!source) {
    const remedy = { move: 'retry', undo: false } as const
    throw new WorkError('undo', `Plan ${planId} has been removed, and its undos with it`, {
      hint: 'Go on without them.',
      remedy,
    })
  }
  const history = await services.journal.history(source)
  const heirs = await inheritedByForks(services, source.body, history)
  for (const owed of await undosLeft(services, source.body, history)) {
    const { plan, deeds } = owed
    const { name } = owed.step
    const listed = listedIn(step).find((each) => each?.plan === plan.id && each.step === name)
    const heir = deeds.map((deed) => heirs.get(deed)).find(Boolean)
    if (heir || !listed) {
      warn(activity, [`The undo of "${name}" was skipped: ${heir ? reliance(heir) : 'it is not in the list'}.`])
      continue
    }
    const mended = typeof listed.run === 'string' && { step: { ...owed.step, undo: listed.run }, actor: undefined }
    await runUndo(activity, { ...owed, ...mended }, 'undo')
    await peers.perform(planId, { name: 'mark undone', step: name, planId: plan.id, deeds })
  }
  // They ran on the files that their steps had left.
  await workspace.open(activity)
  return undefined
}

/** Gives the files that the step has left, if it has made their commit itself. */
export async function takeBack(activity: Activity, step: Step): Promise<Revision | undefined> {
  const { undoOf } = activity.plan
  if (!undoOf) throw new WorkError('execution', `${step.actor} works only in a plan that \`plan undo\` has made`)
  await activity.durable()
  return (step.actor === REVERT ? revert : runUndos)(activity, step, undoOf)
}
