import type { PlanView } from '../../../index.ts'
import { EXIT } from '../exit.ts'
import { landing, position, situation, stepsDone } from './plan.ts'
import { table } from './table.ts'
import { cyan, dim, MARKS, type Text, visible } from './text.ts'
import { brief, plural } from './words.ts'

/** How `run --each` ended for one folder. */
export interface FolderResult {
  /** As it was given. */
  folder: string
  /** Undefined if none could be made. */
  plan?: PlanView
  exitCode: number
  /** Why the plan was not made or not moved. Work that failed is in the plan. */
  error: string | null
}

export function isUnderWay(plan: PlanView | undefined): boolean {
  return plan !== undefined && plan.substate !== null && plan.substate !== 'waiting'
}

function markOf(exitCode: number): Text {
  return exitCode === EXIT.ok ? MARKS.done : exitCode === EXIT.stoppedShort ? MARKS.warning : MARKS.failed
}

function outcomeOf(plan: PlanView): string {
  return brief(plan.errorMessage ?? (plan.applied ? landing(plan.applied, null) : `It ${situation(plan)}.`))
}

/** A row for each folder, then what to type for each that is not done. */
export function folderTable(results: FolderResult[]): Text[] {
  const rows = results.map(({ folder, plan, exitCode, error }) => [
    [markOf(exitCode), ' ', visible(folder)],
    ...(plan ? [plan.planId, position(plan), stepsDone(plan)] : ['', dim('refused'), '']),
    // A refusal is whole, since no plan holds it for a later look.
    error?.replaceAll('\n', ' ') ?? (plan ? outcomeOf(plan) : ''),
  ])
  const commands = results.flatMap(({ folder, plan, error }) => {
    const command = error === null && !isUnderWay(plan) && plan?.nextCommands[0]
    return command ? [['  ', cyan(command), dim(`  # ${visible(folder)}`)]] : []
  })
  const fine = results.filter(({ exitCode }) => exitCode === EXIT.ok)
  const verdict = fine.some(({ plan }) => isUnderWay(plan)) ? 'done or handed to the workers' : 'succeeded'
  return [
    ...table(['folder', 'plan', 'state', 'steps', 'result'], rows, ''),
    '',
    `${fine.length} of ${plural(results.length, 'folder')} ${verdict}.${commands.length > 0 ? ' Next:' : ''}`,
    ...commands,
  ]
}
