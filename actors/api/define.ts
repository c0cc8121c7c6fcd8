import type { StandardSchemaV1 } from '@standard-schema/spec'
import type { PlanCommand, Reach } from '../../machines/model/command.ts'
import { PlanchartError } from '../../machines/model/errors.ts'
import { LIMITS } from '../../machines/model/limits.ts'
import { isAtRest, isLeftByHost, positionOf } from '../../machines/model/plan.ts'
import type { Entry } from '../../store/journal.ts'
import type { Actor, StepContext, UndoContext } from '../agents/actor.ts'
import type { CreateOptions } from '../catalog/collection.ts'
import { parseDefinition, parseStart } from '../input/definition.ts'
import { loadInput } from '../input/load.ts'
import { bindToSchema } from '../input/schema-arguments.ts'
import type { ActionInput, Duration } from '../input/types.ts'
import { canServe } from '../plans/capability.ts'
import { isDue } from '../runtime/consent.ts'
import type { PlanRouter } from '../runtime/router.ts'
import type { Services } from '../services.ts'
import { warnOfFault } from '../serving/server.ts'
import type { PlanHandle } from './handle.ts'
import { Plans, type UseOptions } from './plans.ts'

export type NoArguments = Record<string, never>

/** As JSON keeps it. */
export type Stored<Value> = Value extends undefined | void ? null : Value

/** An action of one step, which is a function. It takes an action's other keys too, such as `retry` and `budget`. */
export interface ActionDefinition<Input, Args, Result>
  extends Omit<ActionInput, 'strategyActor' | 'executionActor' | 'arguments' | 'steps'>,
    Pick<Actor, 'version'> {
  /** A Standard Schema of an object, from Zod, Valibot, ArkType or the like. What it takes and gives must be JSON. */
  args?: StandardSchemaV1<Input, Args>
  /** Gives JSON, or nothing. It runs again from the top after a wait or a crash, so its effects belong in `ctx.once`. */
  run(ctx: StepContext<Args>): Result | PromiseLike<Result>
  /** Takes back what `run` did outside the sandbox. After a crash it may be called again. */
  undo?(ctx: UndoContext<Args>): unknown
  /** For each try of `run`. Waiting does not count. */
  timeout?: Duration
}

export type StartOptions<Input> = Omit<UseOptions, 'args' | 'projects'> &
  Pick<Reach, 'through'> &
  (NoArguments extends Input ? { args?: Input } : { args: Input }) & {
    /** A folder, or the name of a remote. Without it the plan has a scratch folder, and goes through to `applied`. */
    project?: string
  }

export interface DefinedAction<Input, Result> {
  /** Of the action and of its actor, with the namespace. */
  readonly name: string
  /**
   * Makes a plan, and resolves once it is stored and under way. If `key` is taken it gives that plan, and carries it
   * on if `serve` would.
   */
  start(
    ...options: {} extends Input ? [options?: StartOptions<Input>] : [options: StartOptions<Input>]
  ): Promise<PlanHandle<Result>>
  /** As `plans.get`, with the type of the result. It refuses a plan of another action. */
  get(planId: string): Promise<PlanHandle<Result>>
}

async function commandFor(
  services: Services,
  entry: Entry,
  through: Reach['through'],
): Promise<PlanCommand | undefined> {
  const { body: plan } = entry
  if (!isAtRest(plan)) return undefined
  if (positionOf(plan) === 'strategize/queued') {
    return { name: 'execute', through: through ?? (plan.project ? 'execute' : 'apply') }
  }
  const isLeft = isLeftByHost(plan) && plan.crashes < LIMITS.crashes
  const name = isLeft ? 'recover' : isDue(plan, services.clock.now()) && 'wake'
  return name && (await canServe(services, entry)) ? { name } : undefined
}

/** Resolves when the plan is at work and that is on disk, and lets the work go on. */
async function launch({ feed }: Services, router: PlanRouter, planId: string, command: PlanCommand): Promise<void> {
  let unfollow = (): void => {}
  const isUnderWay = new Promise<void>((resolve) => {
    unfollow = feed.follow(planId, (notice) => {
      if (notice.kind !== 'commit' || isAtRest(notice.entry.body)) return
      // A crashed plan still looks at work while it is being taken over, and then comes to rest before it starts again.
      if (command.name !== 'recover' || notice.events.some(({ type }) => type === 'plan.state_changed')) resolve()
    })
  })
  const work = router.perform(planId, command).catch((error: unknown) => {
    // Another caller with the same key got there first.
    if (!(error instanceof PlanchartError && ['PLAN_OWNED', 'ILLEGAL_STATE'].includes(error.code))) throw error
  })
  await Promise.race([isUnderWay, work]).finally(unfollow)
  work.catch(warnOfFault)
}

async function register(
  { registry, catalog, schemas, feed }: Services,
  definition: ActionDefinition<unknown, unknown, unknown>,
  { update = false }: CreateOptions,
): Promise<string> {
  const action = parseDefinition(definition)
  const { name } = action
  if (registry.isHosted(name)) {
    throw new PlanchartError('ALREADY_EXISTS', `This runtime already has an actor or a definition named ${name}`)
  }
  const withdraw = registry.host(name, {
    version: definition.version,
    execute: (_step, ctx) => definition.run(ctx),
    undo: definition.undo && ((_step, ctx) => definition.undo?.(ctx)),
  })
  try {
    const present = await catalog.actions.find(name)
    if (present && !present.isDefined && !update) {
      const advice = 'Use another name, or replace it with define(definition, { update: true })'
      throw new PlanchartError('ALREADY_EXISTS', `The action ${name} exists, and was not made by define. ${advice}`)
    }
    await catalog.actions.put(action)
  } catch (error) {
    withdraw()
    throw error
  }
  schemas.set(name, definition.args ?? null)
  // A server that is running already has passed over the plans that need this actor.
  feed.refresh()
  return name
}

/** `runtime.define`. */
export async function defineAction<Input, Args, Result>(
  services: Services,
  router: PlanRouter,
  definition: ActionDefinition<Input, Args, Result>,
  options: CreateOptions = {},
): Promise<DefinedAction<Input, Stored<Result>>> {
  const name = await register(services, definition, options)
  const plans = new Plans(services, router)

  async function projectsAt(folder: string | undefined, request: UseOptions): Promise<string[]> {
    if (folder === undefined) return []
    // Registering the folder stores something, so bad input is refused first.
    const { args, automationProfile } = (await loadInput()).parseUseOptions(request)
    await bindToSchema(definition.args ?? null, args)
    await services.catalog.profiles.choose(automationProfile)
    return [(await services.catalog.projects.at(folder)).name]
  }

  return {
    name,
    async start(...[given = {}]) {
      const { project, through, ...request } = parseStart(given)
      const plan = await plans.use(name, { ...request, projects: await projectsAt(project, request) })
      const entry = await router.read(plan.id)
      if (entry.body.action !== name) {
        throw new PlanchartError('ALREADY_EXISTS', `The key belongs to a plan of ${entry.body.action}. Use another key`)
      }
      const command = await commandFor(services, entry, through)
      if (command) await launch(services, router, plan.id, command)
      return plan as PlanHandle<Stored<Result>>
    },
    async get(planId) {
      const plan = await plans.get(planId)
      const { action, undoOf } = (await router.read(plan.id)).body
      if (undoOf) throw new PlanchartError('NOT_FOUND', `Plan ${plan.id} undoes another, and has no result of ${name}`)
      if (action !== name)
        throw new PlanchartError('NOT_FOUND', `Plan ${plan.id} is a plan of ${action}, not of ${name}`)
      return plan as PlanHandle<Stored<Result>>
    },
  }
}
