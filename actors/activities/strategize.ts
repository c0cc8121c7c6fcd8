import { mkdir } from 'node:fs/promises'
import { join } from 'node:path'
import type { Step } from '../../machines/model/action.ts'
import type { Choice } from '../../machines/model/decisions.ts'
import { LISTED_STEPS } from '../../machines/model/history.ts'
import { warnOfHiddenFailures } from '../../machines/model/scripts.ts'
import type { Report } from '../../machines/plan/events.ts'
import { promptStep } from '../../machines/plan/revise.ts'
import { filesIn, sandboxesOf } from '../../store/folders.ts'
import { Checkout, removeTree } from '../../store/git/index.ts'
import { modeOf, SHELL } from '../agents/registry.ts'
import { stepsOf } from '../input/arguments.ts'
import { loadInput } from '../input/load.ts'
import { projectOf } from '../plans/files.ts'
import type { Activity } from './activity.ts'
import { Recorder } from './calls/recorder.ts'
import { contextOf, type Decided } from './context.ts'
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

/** A strategist looks at a copy of the plan's files, or of the project, that is thrown away afterwards. */
async function inCopy<Value>(activity: Activity, use: (cwd: string) => Promise<Value>): Promise<Value> {
  const { plan, services, workspace } = activity
  const parent = join(sandboxesOf(services.dataDir, plan.id), 'strategy')
  const folder = join(parent, services.stamp().id)
  try {
    if (plan.project) {
      const project = await projectOf(services, plan)
      await workspace.save(activity)
      const { commit } = activity.plan.head?.revision ?? (await startingPoint(activity))
      await new Checkout(workspace.repository, folder, plan.project.folder).create({ commit, base: commit }, project)
    } else await mkdir(filesIn(folder), { recursive: true, mode: 0o700 })
    return await use(join(filesIn(folder, plan), plan.project?.identity.subfolder ?? ''))
  } finally {
    await removeTree(parent)
  }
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
  const { steps, ...reasons } = await inCopy(activity, (cwd) => {
    const task = { title: `Strategist ${action.strategyActor}`, label: 'strategize', mode: modeOf(actor), cwd }
    const attempt = new Try(activity, { ...task, timeoutMs: actor.timeoutMs })
    const recorder = new Recorder(attempt)
    const context = contextOf(attempt, input, recorder, (decided) => decisions.push(decided))
    return attempt.run(async () => input.parseStrategy(await recorder.around(() => actor.strategize?.(context))))
  })
  for (const decided of decisions) activity.send(decided)
  return conclude(activity, steps, false, reasons)
}
