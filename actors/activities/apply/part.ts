import { type Remedy, WorkError } from '../../../machines/model/errors.ts'
import type { Revision } from '../../../machines/model/files.ts'
import type { Checkpoint } from '../../../machines/model/history.ts'
import { isPartial } from '../../../machines/model/landing.ts'
import { listPaths } from '../../../machines/model/paths.ts'
import type { Chooser, Part, Stage } from '../../../store/git/index.ts'
import { chooserOf, flawOf } from '../../plans/selection.ts'
import type { Activity } from '../activity.ts'

export function applyWithout({ plan }: Activity, without: 'paths' | 'commitPerStep'): Remedy {
  const { mode } = plan.applyRequest
  return { move: 'apply', branch: mode.kind === 'branch' ? mode.name : null, without }
}

async function keptPart({ workspace: { repository } }: Activity, revision: Revision, chooses: Chooser): Promise<Part> {
  const part = await repository.part(revision, chooses)
  await repository.store.keep([part.revision.commit])
  return part
}

/** What this apply takes of the plan's last checkpoint. */
export async function partToApply(activity: Activity): Promise<Pick<Part, 'revision' | 'chosen' | 'leftOut'>> {
  const { plan } = activity
  const revision = plan.head?.revision as Revision
  if (!isPartial(plan.applyRequest)) return { revision, chosen: [], leftOut: [] }
  const part = await keptPart(activity, revision, await chooserOf(plan.applyRequest))
  // The sandbox may have been edited since the paths were given.
  const flaw = flawOf(part)
  if (flaw)
    throw new WorkError('validation', flaw, {
      hint: 'Choose other paths, or apply it all.',
      remedy: applyWithout(activity, 'paths'),
    })
  return part
}

export function warnOfLeftOut({ plan, services }: Activity, leftOut: string[]): string[] {
  const fork = services.planCommandLine(plan.id)('fork')
  return leftOut.length === 0
    ? []
    : [`Left out: ${listPaths(leftOut)}. The plan keeps them. To go on with them: ${fork}`]
}

/** A step ends a stage, and so does the last of a run of edits by hand, unless it was made in the middle of a step. */
function endsStage({ kind, label }: Checkpoint, index: number, lineage: Checkpoint[]): boolean {
  const [before, after] = [lineage[index - 1], lineage[index + 1]]
  const isMidStep = before?.kind === 'call' || before?.kind === 'child'
  return kind === 'step' || (kind === 'manual' && !isMidStep && (after?.kind !== 'manual' || after.label !== label))
}

/** The plan's files after each step, for a commit each. What is left out of the last is left out of all. */
export async function stagesOf(activity: Activity, part: Pick<Part, 'chosen' | 'leftOut'>): Promise<Stage[]> {
  const { plan, history, workspace, secrets } = activity
  const { repository } = workspace
  const [chosen, leftOut, isWanted] = [new Set(part.chosen), new Set(part.leftOut), await chooserOf(plan.applyRequest)]
  const chooses = (paths: string[]): boolean =>
    !paths.some((path) => leftOut.has(path)) && (paths.some((path) => chosen.has(path)) || isWanted(paths))
  const stages: Stage[] = []
  for (const { label, revision, conflicts } of history.lineage().filter(endsStage)) {
    if (!revision || (await repository.withMarkers(revision.commit, conflicts)).length > 0) continue
    const files = isPartial(plan.applyRequest) ? (await keptPart(activity, revision, chooses)).revision : revision
    stages.push({ name: secrets.mask(label), revision: files })
  }
  return stages
}
