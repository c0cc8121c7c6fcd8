import type { Step } from '../../machines/model/action.ts'
import { type History, LISTED_STEPS } from '../../machines/model/history.ts'
import type { Plan } from '../../machines/model/plan.ts'
import type { Role } from '../../machines/plan/gate.ts'
import { actorOf } from '../agents/registry.ts'
import { stepsOf } from '../input/arguments.ts'
import type { Services } from '../services.ts'

/** The actors that the plan has yet to call on, each with its part. */
export function neededActors(plan: Plan, history: History): [string, Role][] {
  const { action, args } = history.definition
  const executors = (steps: Step[]): [string, Role][] =>
    [...new Set(steps.map((step) => actorOf(step, action)))].map((name) => [name, 'execute'])
  const fixer = action.fixActor !== undefined && action.fixAttempts > 0 ? [{ name: 'fix', actor: action.fixActor }] : []
  if (plan.phase === 'apply') return []
  if (plan.phase === 'execute') return executors([...history.line.steps.slice(plan.nextStep), ...fixer])
  const steps = action.strategyActor === LISTED_STEPS ? stepsOf(action, args) : [{ name: 'any' }]
  return [[action.strategyActor, 'strategize'], ...executors([...steps, ...fixer])]
}

/** Whether this process has the actors and the validation functions that the plan needs. */
export async function canRunHere({ registry, validators }: Services, plan: Plan, history: History): Promise<boolean> {
  for (const [name, role] of neededActors(plan, history)) {
    if (!(await registry.describe(name)).roles?.includes(role)) return false
  }
  return history.definition.action.validations.every(({ name, run }) => run !== undefined || validators.has(name))
}
