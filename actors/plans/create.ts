import { PlanchartError } from '../../machines/model/errors.ts'
import { createPlan, type NewPlan } from '../../machines/plan/create.ts'
import type { Transition } from '../../machines/plan/snapshot.ts'
import type { RegisteredAction } from '../../store/catalog/entries.ts'
import { nextEntry } from '../../store/entries.ts'
import type { Entry } from '../../store/journal.ts'
import { bindArguments } from '../input/arguments.ts'
import { bindToSchema } from '../input/schema-arguments.ts'
import type { Services } from '../services.ts'
import { loadApi } from '../tracing/api.ts'
import { withOrigin } from '../tracing/origin.ts'

/** A plan's own copy of an action, with its arguments checked. */
function define(
  { archived: _, file: actionFile, ...action }: RegisteredAction,
  given: Record<string, unknown>,
): Pick<NewPlan, 'definition' | 'actionFile'> {
  const args = bindArguments(action.arguments, given)
  const givenArgs = Object.fromEntries(Object.entries(args).filter(([name]) => given[name] !== undefined))
  return { definition: { action, args, givenArgs }, actionFile }
}

/** As `define`, also for an action that a host has defined, whose schema may take its time. */
export async function definitionOf(
  { schemas }: Services,
  registered: RegisteredAction,
  given: Record<string, unknown>,
): Promise<Pick<NewPlan, 'definition' | 'actionFile'>> {
  if (!registered.isDefined) return define(registered, given)
  const { archived: _, file: actionFile, ...action } = registered
  const schema = schemas.get(action.executionActor)
  if (schema === undefined) {
    const why = `The action ${action.name} is a function of the program that defines it, which also checks its arguments`
    throw new PlanchartError('ILLEGAL_STATE', `${why}. Start and reload its plans there`)
  }
  return { definition: { action, ...(await bindToSchema(schema, given)) }, actionFile }
}

/** A new plan is made under this host's guards, and those of the plan that it comes from. */
export function guardsFor({ guards }: Services, source: Pick<NewPlan, 'guards'>): string[] {
  return [...new Set([...(source.guards ?? []), ...guards.keys()])]
}

/** Resolves undefined if another plan has the key. */
export async function commitNew(
  { journal, feed }: Services,
  { plan, records }: Transition,
  key: string | null,
): Promise<Entry | undefined> {
  const dated = records.map((record) => ({ at: plan.timestamps.createdAt, ...record }))
  const api = loadApi()
  const body = api ? withOrigin(await api, plan) : plan
  const { entry, events } = nextEntry({ revision: 0, sequence: 0, key }, body, dated, null)
  if (!(await journal.append(entry, events))) return undefined
  feed.publish(plan.id, { kind: 'commit', entry, events })
  return entry
}

/** Stores a new plan; or, if another has the key, gives that one. */
export async function insert(services: Services, blueprint: Omit<NewPlan, 'id'>, key: string | null): Promise<Entry> {
  const { store, journal, stamp } = services
  const guards = guardsFor(services, blueprint)
  const entry = await commitNew(services, createPlan({ id: stamp().id, ...blueprint, guards }, stamp()), key)
  if (entry) return entry
  const holder = key !== null && (await store.findKey(key))
  if (holder) return journal.read(holder)
  throw new PlanchartError('STORE_DAMAGED', 'The store refused a new plan. Next: planchart doctor')
}
