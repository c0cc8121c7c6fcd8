import { substanceOf } from '../../../machines/model/action.ts'
import { type Drop, latestOf } from '../../../machines/model/calls.ts'
import { WorkError } from '../../../machines/model/errors.ts'
import type { Revision } from '../../../machines/model/files.ts'
import type { Checkpoint } from '../../../machines/model/history.ts'
import { deedsWith, keptCalls } from '../../../machines/model/line.ts'
import { listPaths } from '../../../machines/model/paths.ts'
import type { NewCheckpoint } from '../../../machines/model/records.ts'
import { Trail } from '../../../machines/model/trail.ts'
import { headOf } from '../../../machines/plan/effects/parts.ts'
import type { Report } from '../../../machines/plan/events.ts'
import type { Activity } from '../activity.ts'

/** Why the unfinished step's calls have to go, if they do. */
export function dueDrop({ plan, history: { line } }: Activity): Drop | undefined {
  const hasStarted = line.deeds.at(line.deeds.length - 1)?.kind === 'call'
  if (line.calls.length === 0) return hasStarted ? plan.drop : undefined
  const hasChanged = substanceOf(line.caller) !== substanceOf(line.steps.at(plan.nextStep))
  return hasChanged ? { reason: `the step "${line.caller?.name}" has changed` } : plan.drop
}

/** Edits by hand and syncs, made again on the files from before the dropped calls. */
async function carryOver(activity: Activity, start: Checkpoint, later: Checkpoint[]): Promise<NewCheckpoint[]> {
  const { history, workspace, services } = activity
  const kept: NewCheckpoint[] = []
  for (const { kind, label, parentId, revision, conflicts } of later) {
    const [onto, before] = [kept.at(-1) ?? start, history.checkpoints.get(parentId ?? '')?.revision]
    if ((kind !== 'manual' && kind !== 'sync') || !revision || !before) continue
    const merged = await workspace.repository.merge(onto.revision as Revision, {
      commit: revision.commit,
      base: before.commit,
    })
    if ('conflicts' in merged) {
      const message = `Recorded calls have to be dropped, but "${label}" builds on their changes to ${listPaths(merged.conflicts)}`
      const hint = 'Go back to before those calls. The later checkpoints stay, as superseded.'
      throw new WorkError('merge_conflict', message, {
        hint,
        remedy: { move: 'rollback', checkpointId: start.checkpointId },
      })
    }
    const place = { checkpointId: services.stamp().id, kind, stepIndex: null, label, parentId: onto.checkpointId }
    kept.push({ ...place, revision: { ...revision, commit: merged.commit }, conflicts })
  }
  return kept
}

/** Works out the files that are left without the dropped calls. */
export async function dropCalls(activity: Activity, drop: Drop): Promise<Report> {
  await activity.workspace.save(activity)
  await activity.durable()
  const { history, plan } = activity
  const { line } = history
  const count = keptCalls(line.calls, drop.from)
  const dropped = Trail.of(line.calls.slice(count))
  const live = history.lineage()
  const from = live.findIndex(({ checkpointId }) => checkpointId === dropped.at(0)?.after)
  const later = from < 0 ? [] : live.slice(from + 1)
  const movesFiles = later.some(({ kind }) => kind !== 'manual' && kind !== 'sync')
  const start = live.at(movesFiles ? from : -1) as Checkpoint
  const leavesDeeds = deedsWith(line, Trail.of(line.calls.slice(0, count))).length < line.deeds.length
  return {
    type: 'DROPPED',
    drop,
    count: latestOf(dropped).size,
    head: headOf(start),
    kept: movesFiles ? await carryOver(activity, start, later) : [],
    undo: leavesDeeds || later.some(({ child }) => child) ? { skip: plan.goal.skipsUndos } : undefined,
  }
}
