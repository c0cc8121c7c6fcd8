import type { Json } from '../../machines/model/json.ts'
import { shellQuote } from '../../machines/model/shell-quote.ts'
import type { RegisteredAgent } from '../../store/catalog/actor-types.ts'
import type { Harness } from '../agents/harness.ts'
import { rootOf } from '../plans/files.ts'
import type { Activity } from './activity.ts'
import { poolsOf } from './pools.ts'
import { exec } from './shell.ts'
import type { Try } from './try.ts'

function checksOf({ history: { definition, invariants } }: Activity): string[] {
  const validations = definition.action.validations.map(({ run, cwd }) =>
    run !== undefined && cwd !== undefined ? `cd ${shellQuote(cwd)} && ${run}` : run,
  )
  const checks = [...validations, ...invariants.map(({ check }) => check)].flatMap((run) => run?.trim() ?? [])
  // Only the plan itself can run one that names its interpreter.
  return [...new Set(checks)].filter((run) => !run.startsWith('#!'))
}

async function costLeft(activity: Activity): Promise<number | undefined> {
  const left = (await poolsOf(activity)).flatMap(({ budget: { maxCost }, usage }) =>
    maxCost === undefined ? [] : maxCost - (usage.cost ?? 0),
  )
  return left.length > 0 ? Number(Math.min(...left).toFixed(10)) : undefined
}

async function earlier({ history, services, plan }: Activity, name: string): Promise<Json | undefined> {
  const { results } = history.line
  for (let index = results.length - 1; index >= 0; index--) {
    const calls = results.at(index)?.calls.slice() ?? []
    const call = calls.findLast((each) => each.name.replace(/#\d+$/, '') === name)
    const event = call && (await services.journal.event(plan.id, call.sequence))
    if (event?.type === 'call.recorded') return event.result
  }
  return undefined
}

export function harnessOf(attempt: Try, actor: RegisteredAgent): Harness {
  const { activity, task, cwd } = attempt
  const { plan } = activity
  return {
    commands: plan.commands ?? actor.commands ?? (attempt.confinement ? 'all' : 'checks'),
    checks: checksOf(activity),
    root: rootOf(plan, { path: cwd }),
    timeline: `${plan.id} ${plan.epoch} ${plan.drops ?? 0}`,
    calls: task.step === undefined ? undefined : attempt.calls,
    earlier: (name) => earlier(activity, name),
    spent: () => activity.plan.usage.cost ?? 0,
    costLeft: () => costLeft(activity),
    warn: (message) => attempt.warn(message),
    start: ({ argv, isQuiet, ...program }) => exec(attempt, { ...program, command: argv, quiet: isQuiet }),
  }
}
