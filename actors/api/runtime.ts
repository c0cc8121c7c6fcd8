import { resolve } from 'node:path'
import { LIMITS } from '../../machines/model/limits.ts'
import { shellQuote } from '../../machines/model/shell-quote.ts'
import { defaultDataDir } from '../../store/folders.ts'
import { stamper } from '../../store/ids.ts'
import { Journal } from '../../store/journal.ts'
import { levelStore } from '../../store/level/index.ts'
import { Logs } from '../../store/logs/index.ts'
import { openFileLimit } from '../../store/processes.ts'
import { ActorRegistry } from '../agents/registry.ts'
import type { Actions } from '../catalog/actions.ts'
import type { Actors } from '../catalog/actors.ts'
import type { CreateOptions } from '../catalog/collection.ts'
import { openCatalog } from '../catalog/index.ts'
import type { Profiles } from '../catalog/profiles.ts'
import type { Projects } from '../catalog/projects.ts'
import { systemClock } from '../clock.ts'
import { Feed } from '../live/feed.ts'
import { checkOptions, type RuntimeOptions } from '../options.ts'
import { PlanRouter } from '../runtime/router.ts'
import type { Internals, Services } from '../services.ts'
import { harmless } from '../tracing/inspect.ts'
import type * as Upkeep from '../upkeep/index.ts'
import { type CloseOptions, closer } from './close.ts'
import type { ActionDefinition, DefinedAction, NoArguments, Stored } from './define.ts'
import { Invariants } from './invariants.ts'
import { Plans } from './plans.ts'
import { type Recovery, recover } from './recover.ts'
import { type ServeOptions, serve } from './serve.ts'

export interface Runtime {
  /** The data folder, as an absolute path. */
  readonly dataDir: string
  readonly actions: Actions
  /** Those that are registered in the data folder. The host's own come first, and are not among them. */
  readonly actors: Actors
  readonly projects: Projects
  readonly automationProfiles: Profiles
  readonly invariants: Invariants
  readonly plans: Plans
  /**
   * Makes one function an action, and its actor. Call it at each start-up. `update` lets it replace another kind of action.
   *
   * @example
   * const greet = await runtime.define({ name: 'greet', args: z.object({ who: z.string() }), run: (ctx) => `Hello, ${ctx.args.who}` })
   * const plan = await greet.start({ args: { who: 'world' } })
   * const greeting = await plan.result()
   */
  define<Result, Input extends object = NoArguments, Args extends object = Input>(
    definition: ActionDefinition<Input, Args, Result>,
    options?: CreateOptions,
  ): Promise<DefinedAction<Input, Stored<Result>>>
  /** A `planchart` command to suggest to a person. It ends with `--data-dir` if the runtime was given one. */
  commandLine(...words: string[]): string
  /** Resumes the plans that a crash interrupted or `close` paused, and resolves when they are at rest. */
  recover(): Promise<Recovery>
  /**
   * Carries on each plan whose time, signal or verdict has come, and those that a crash or a `close` has left, now and
   * later. It leaves alone those that need an actor, a validation function or files that are not here.
   * Resolves at `close`, or when its signal aborts, and keeps the process alive until then.
   */
  serve(options?: ServeOptions): Promise<void>
  /** Checks the store, checkpoints, sandboxes and projects, and says what to do. It changes nothing. */
  doctor(): Promise<Upkeep.DoctorReport>
  /** Removes old finished plans with all that they hold, and what crashes have left over. */
  gc(options?: Upkeep.GcOptions): Promise<Upkeep.GcReport>
  /** Writes plans, with all that they need, to one file. */
  export(file: string, options?: Upkeep.ExportOptions): Promise<Upkeep.ExportReport>
  /** Takes in the plans of an exported file. It replaces nothing, so it may be run again. */
  import(file: string, options?: Upkeep.ImportOptions): Promise<Upkeep.ImportReport>
  /** Pauses what is running, and lets go of the store. Later calls reject with `CLOSED`. */
  close(): Promise<void>
  /** With `drain`, the steps that are running first get that long to finish. */
  close(options: CloseOptions): Promise<void>
}

const INTERNALS: Internals = { fault: () => {}, graceMs: 5000, patienceMs: 30_000 }

const MAX_DEFAULT_CONCURRENCY = 256
/** `shared` is for Node, the store and git. A running command takes the rest, for its pipes and its log. */
const DESCRIPTORS = { shared: 96, perPlan: 4 }

/** Plans that would run out of file descriptors wait for a slot instead. */
function defaultConcurrency(): number {
  const room = Math.floor((openFileLimit() - DESCRIPTORS.shared) / DESCRIPTORS.perPlan)
  return Math.min(MAX_DEFAULT_CONCURRENCY, Math.max(2, room))
}

function commandLineFor({ dataDir, store }: RuntimeOptions): Runtime['commandLine'] {
  const suffix = dataDir === undefined ? [] : ['--data-dir', shellQuote(resolve(dataDir))]
  if (store?.address) suffix.unshift('--store', shellQuote(store.address))
  return (...words) => ['planchart', ...words, ...suffix].join(' ')
}

export function assemble(options: RuntimeOptions, internals: Partial<Internals> = {}): Services {
  const dataDir = resolve(
    options.dataDir ?? options.store?.defaultDataDir ?? defaultDataDir(),
    options.store?.subfolder ?? '',
  )
  const store = options.store ?? levelStore(dataDir, { thread: options.thread })
  const catalog = openCatalog(store)
  const registry = new ActorRegistry(options.actors ?? {}, catalog.actors)
  const clock = options.clock ?? systemClock
  const commandLine = commandLineFor(options)
  return {
    ...INTERNALS,
    ...internals,
    dataDir,
    store,
    registry,
    clock,
    env: options.env,
    exec: options.exec,
    journal: new Journal(store),
    catalog,
    feed: new Feed(store),
    logs: new Logs(dataDir, store),
    validators: new Map(Object.entries(options.validations ?? {})),
    schemas: new Map(),
    guards: new Map(Object.entries(options.guards ?? {})),
    servers: new Set(),
    inspect: options.inspect && harmless(options.inspect),
    maxFileBytes: options.maxFileBytes ?? LIMITS.newFileBytes,
    stamp: stamper(() => clock.now()),
    commandLine,
    planCommandLine:
      (planId) =>
      (verb, ...rest) =>
        commandLine('plan', verb, planId, ...rest),
  }
}

/** `createRuntime`, with the fault points and deadlines that tests need. */
export function openRuntime(options: RuntimeOptions, internals: Partial<Internals> = {}): Runtime {
  checkOptions(options)
  const services = assemble(options, internals)
  const { concurrency = defaultConcurrency() } = options
  const router = new PlanRouter(services, concurrency)
  const closed = new AbortController()

  const upkeep = (): Promise<typeof Upkeep> => import('../upkeep/index.ts')

  return {
    dataDir: services.dataDir,
    actions: services.catalog.actions,
    actors: services.catalog.actors,
    projects: services.catalog.projects,
    automationProfiles: services.catalog.profiles,
    invariants: new Invariants(services),
    plans: new Plans(services, router),
    define: async (...given) => (await import('./define.ts')).defineAction(services, router, ...given),
    commandLine: services.commandLine,
    recover: () => recover(services, router),
    serve: (request) => serve(services, router, { concurrency, closed: closed.signal }, request),
    doctor: async () => (await upkeep()).doctor(services, router),
    gc: async (request) => (await upkeep()).gc(services, router, request),
    export: async (file, request) => (await upkeep()).exportPlans(services, router, file, request),
    import: async (file, request) => (await upkeep()).importPlans(services, file, request),
    close: closer(services, router, closed),
  }
}

/**
 * Opens a runtime on a data folder. Any number of runtimes, in any number of processes, may share one.
 *
 * @example
 * const runtime = await createRuntime({ dataDir: '.plans' })
 * await runtime.actions.create({ name: 'greet', steps: [{ name: 'hello', run: 'echo hello' }] }, { update: true })
 * const plan = await runtime.plans.use('greet')
 * await plan.execute()
 * await runtime.close()
 */
export async function createRuntime(options: RuntimeOptions = {}): Promise<Runtime> {
  return openRuntime(options)
}
