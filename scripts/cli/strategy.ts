import type { Outcome, PlanHandle, StepInput } from '../../index.ts'
import type { Result } from './command.ts'
import { stepLines, verbatim } from './render/approval.ts'
import { summary } from './render/plan.ts'
import { bold, dim, type Text, visible } from './render/text.ts'
import type { Session } from './session.ts'
import { moved, work, worked } from './work.ts'

function numbered(steps: StepInput[], finished: number): Text[] {
  return steps.flatMap(({ name, ...step }, index) => [
    [dim(`${finished + index + 1}. `), bold(visible(name))],
    ...stepLines(step),
  ])
}

/** The result of a move that leaves the plan with steps to review, all of which it shows. */
export async function withSteps(
  session: Session,
  plan: PlanHandle,
  outcome: Outcome,
  more: Text[] = [],
): Promise<Result> {
  const { steps, finished } = await plan.unfinishedSteps()
  const { data } = moved(session, outcome)
  const editing = (await session.runtime()).commandLine('plan edit', plan.id)
  const nextCommands = (await plan.moves()).edit ? [...outcome.nextCommands, editing] : outcome.nextCommands
  const show = (): Text[] => summary({ ...outcome, nextCommands }, [...numbered(steps, finished), ...more])
  return { data: { ...data, steps }, show }
}

/** Why a strategist chose as it did. An action that lists its steps has nothing to say. */
async function reasons(plan: PlanHandle): Promise<Text[]> {
  const { decisions } = await plan.tree()
  const choice = decisions.findLast(({ decisionType }) => decisionType === 'strategy_choice')
  if (!choice?.rationale || choice.rationale === 'The action lists them.') return []
  return [dim('Why:'), ...verbatim(choice.rationale)]
}

/** A plan that was found by its key may be further on, and is then only shown. */
export async function planOnly(session: Session, plan: PlanHandle): Promise<Result> {
  const { stepUsage: _, ...found } = await plan.status()
  if (found.phase !== 'strategize') return withSteps(session, plan, { ...found, warnings: [] })
  const outcome = await work(session, plan, () => plan.strategize())
  if (outcome.state !== 'complete') return worked(session, plan, outcome)
  return withSteps(session, plan, outcome, await reasons(plan))
}
