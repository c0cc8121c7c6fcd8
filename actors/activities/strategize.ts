import type { Step } from '../../machines/model/action.ts'
import type { Choice } from '../../machines/model/decisions.ts'
import type { Revision } from '../../machines/model/files.ts'
import { LISTED_STEPS } from '../../machines/model/history.ts'
import { warnOfHiddenFailures } from '../../machines/model/scripts.ts'
import type { Report } from '../../machines/plan/events.ts'
import { promptStep } from '../../machines/plan/revise.ts'
import { modeOf, SHELL } from '../agents/registry.ts'
import { stepsOf } from '../input/arguments.ts'
import { loadInput } from '../input/load.ts'
import type { Activity } from './activity.ts'
import { Recorder } from './calls/recorder.ts'
import { contextOf, type Decided } from './context.ts'
import { inCopy } from './copy.ts'
import { warn } from './owned-plan.ts'
import { startingPoint } from './snapshots.ts'
import { Try } from './try.ts'

type Reasons = Pick<Choice, 'rationale' | 'alternatives' | 'confidence'>

/** After a correction the plan has steps already. They stay, and what is proposed follows them. */
function conclude({ plan, history }: Activity, proposed: Step[], listed: boolean, reasons: Reasons): Report {
  const { line, definition } = history
  const steps = proposed.filter(({ name }) => !line.steps.find(name))
  if (steps.length === 0 && plan.correction !== null && definition.action.executionActor !== SHELL) {
    steps.push(promptStep(line, 'correction', plan.correction))
  }
  const chosenOption = steps.length === 1 ? '1 step' : `${steps.length} steps`
  const choice: Choice = {
    decisionType: 'strategy_choice',
    question: 'Which steps will do it?',
    chosenOption,
    ...reasons,
  }
  return { type: 'STRATEGIZED', steps, listed, choice }
}

/** A strategist looks at the plan's files, or before there are any at the project's. */
async function filesToPlanOn(activity: Activity): Promise<Revision | null> {
  if (!activity.plan.project) return null
  await activity.workspace.save(activity)
  const { commit } = activity.plan.head?.revision ?? (await startingPoint(activity))
  return { commit, base: commit }
}

export async function strategize(activity: Activity): Promise<Report> {
  const { action, args } = activity.history.definition
  warn(activity, warnOfHiddenFailures(action))
  if (action.strategyActor === LISTED_STEPS) {
    return conclude(activity, stepsOf(action, args), true, { rationale: 'The action lists them.', confidence: 1 })
  }

  const [actor, input] = await Promise.all([
    activity.services.registry.get(action.strategyActor, 'strategize'),
    loadInput(),
  ])
  const { drop } = activity.plan
  if (drop && activity.history.strategyCalls.length > 0) activity.send({ type: 'FORGET', drop })
  await activity.durable()
  const decisions: Decided[] = []
  const { steps, ...reasons } = await inCopy(activity, 'strategy', await filesToPlanOn(activity), (cwd) => {
    const task = { title: `Strategist ${action.strategyActor}`, label: 'strategize', mode: modeOf(actor), cwd }
    const attempt = new Try(activity, { ...task, timeoutMs: actor.timeoutMs })
    const recorder = new Recorder(attempt)
    const context = contextOf(attempt, input, recorder, (decided) => decisions.push(decided))
    return attempt.run(async () => input.parseStrategy(await recorder.around(() => actor.strategize?.(context))))
  })
  for (const decided of decisions) activity.send(decided)
  return conclude(activity, steps, false, reasons)
}
