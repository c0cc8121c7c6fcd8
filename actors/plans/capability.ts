import { isFunction, type Step } from '../../machines/model/action.ts'
import { type History, LISTED_STEPS } from '../../machines/model/history.ts'
import { isFinal, type Plan } from '../../machines/model/plan.ts'
import { hasOtherVersion, type Role, versionProblem } from '../../machines/plan/gate.ts'
import type { Entry } from '../../store/journal.ts'
import { actorOf } from '../agents/registry.ts'
import { stepsOf } from '../input/arguments.ts'
import type { Services } from '../services.ts'
import { findProject, recognize, repositoryOf } from './files.ts'
import { expand } from './undos.ts'

/** The actors that the plan has yet to call on, each with its part. */
export function neededActors(plan: Plan, history: History): [string, Role][] {
  const { action, args } = history.definition
  const executors = (steps: Step[]): [string, Role][] =>
    [...new Set(steps.map((step) => actorOf(step, action)))].map((name) => [name, 'execute'])
  const fixer = action.fixActor !== undefined && action.fixAttempts > 0 ? [{ name: 'fix', actor: action.fixActor }] : []
  const reviewers = [...new Set(action.validations.flatMap(({ actor }) => actor ?? []))].map((name): [string, Role] => [
    name,
    'review',
  ])
  if (plan.phase === 'apply') return reviewers
  if (plan.phase === 'execute')
    return [...executors([...history.line.steps.slice(plan.nextStep), ...fixer]), ...reviewers]
  const steps = action.strategyActor === LISTED_STEPS ? stepsOf(action, args) : [{ name: 'any' }]
  return [[action.strategyActor, 'strategize'], ...executors([...steps, ...fixer]), ...reviewers]
}

/** Whether this process has the actors, their versions, the guards and the validation functions that the plan needs. */
export async function canRunHere(
  { registry, validators, guards }: Services,
  plan: Plan,
  history: History,
): Promise<boolean> {
  for (const [name, role] of neededActors(plan, history)) {
    const actor = { name, ...(await registry.describe(name)) }
    if (!actor.roles?.includes(role) || hasOtherVersion(plan, actor)) return false
  }
  if (plan.guards?.some((name) => !guards.has(name))) return false
  return history.definition.action.validations.every((each) => !isFunction(each) || validators.has(each.name))
}

/** What the gate would say, if one of these plans began under another version of an actor than this process has. */
export async function versionConflict({ journal, registry }: Services, family: Entry[]): Promise<string | undefined> {
  for (const entry of family) {
    for (const [name] of neededActors(entry.body, await journal.history(entry))) {
      const actor = { name, ...(await registry.describe(name)) }
      if (actor.roles && hasOtherVersion(entry.body, actor)) return versionProblem(entry.body, actor)
    }
  }
  return undefined
}

/** A project that is a folder keeps its checkpoints in one data folder, on one machine. A remote's are for all. */
async function hasFiles(services: Services, plan: Plan): Promise<boolean> {
  const { project: link, head } = plan
  if (!link || link.remote) return true
  const project = await findProject(services, plan)
  if (!project || (await recognize(link, project)) !== 'same') return false
  return !head?.revision || repositoryOf(services, plan).canRestore(head.revision)
}

async function canUndoHere(services: Services, plan: Plan, history: History): Promise<boolean> {
  for (const { actor } of await expand(services, plan, history, history.ledger.owed, history.ledger.undone)) {
    if (actor === undefined) continue
    if (!(await services.registry.describe(actor)).roles || !(await services.registry.find(actor))?.undo) return false
  }
  return true
}

/** Whether this process may carry the plan on unasked: it would not fail for want of what another process has. */
export async function canServe(services: Services, entry: Entry): Promise<boolean> {
  const { body: plan } = entry
  if (isFinal(plan)) return true
  const history = await services.journal.history(entry)
  const { undoing } = plan
  if (undoing && !undoing.skip && !(await canUndoHere(services, plan, history))) return false
  // Any other move back ends at rest, and so needs nothing more than its undos do.
  const goesOn = !undoing || undoing.reason === 'retry' || undoing.reason === 'dropped calls'
  return (!goesOn || (await canRunHere(services, plan, history))) && hasFiles(services, plan)
}
