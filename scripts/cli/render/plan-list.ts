import type { PlanView, Project } from '../../../index.ts'
import { position, stepsDone } from './plan.ts'
import { table } from './table.ts'
import { dim, type Text, visible } from './text.ts'
import { outlineOf } from './tree.ts'
import { ago, brief, fromHome, pairsOf } from './words.ts'

const MAX_FOLDER_LENGTH = 32

/** The end of a path says most. */
function shortened(path: string): string {
  const shown = visible(fromHome(path))
  return shown.length > MAX_FOLDER_LENGTH ? `…${shown.slice(1 - MAX_FOLDER_LENGTH)}` : shown
}

/** A child stands under its parent, or names it if that is not among these. */
export function planTable(plans: PlanView[], projects: Project[], whenEmpty: string): Text[] {
  const folders = new Map(projects.map(({ name, path }) => [name, shortened(path)]))
  const names = new Map(plans.flatMap(({ childPlans }) => childPlans.map(({ planId, name }) => [planId, name])))
  const isNested = ({ planId }: PlanView): boolean => names.has(planId)
  const ordered = [...plans.filter((plan) => !isNested(plan)), ...plans.filter(isNested).reverse()]

  function about({ planId, title, parentPlanId, labels }: PlanView): Text {
    const name = names.get(planId)
    if (name !== undefined) return [brief(name, 40), dim(`  ${brief(title)}`)]
    const parent = parentPlanId && [dim(' for plan '), parentPlanId]
    return [brief(title), parent, dim(brief(pairsOf(labels)).replace(/^./, '  $&'))]
  }

  const rows = outlineOf(
    ordered,
    ({ planId }) => planId,
    ({ parentPlanId }) => parentPlanId,
  ).map(([lines, plan]) => [
    plan.planId,
    position(plan),
    stepsDone(plan),
    ago(plan.timestamps.updatedAt),
    plan.project !== null && !isNested(plan) && (folders.get(plan.project) ?? plan.project),
    [lines, about(plan)],
  ])
  return table(['plan', 'state', 'steps', 'updated', 'folder', 'title'], rows, whenEmpty)
}
