import { resolve } from 'node:path'
import { LIMITS } from '../machines/limits.ts'
import type { Actions } from '../store/catalog/actions.ts'
import { openCatalog } from '../store/catalog/index.ts'
import type { Projects } from '../store/catalog/projects.ts'
import { defaultDataDir } from '../store/folders.ts'
import { idSource } from '../store/ids.ts'
import { Journal } from '../store/journal.ts'
import { levelStore } from '../store/level/index.ts'
import { Feed } from '../store/live/feed.ts'
import { Logs } from '../store/logs/index.ts'
import { Invariants } from './api/invariants.ts'
import { Plans } from './api/plans.ts'
import { type Recovery, recover } from './api/recover.ts'
import { Cast } from './cast.ts'
import { systemClock } from './clock.ts'
import { checkOptions, type RuntimeOptions } from './options.ts'
import { Dispatcher } from './owner/dispatcher.ts'
import type { Internals, Services } from './services.ts'

export interface Runtime {
  /** The data folder, as an absolute path. */
  readonly dataDir: string
  readonly actions: Actions
  readonly projects: Projects
  readonly invariants: Invariants
  readonly plans: Plans
  /** Resumes the plans that a crash interrupted or `close` paused, and resolves when they are at rest. */
  recover(): Promise<Recovery>
  /** Pauses what is running, and lets go of the store. Later calls reject with `CLOSED`. */
  close(): Promise<void>
}

const INTERNALS: Internals = { fault: () => {}, graceMs: 5000, patienceMs: 30_000 }

function shellQuote(word: string): string {
  return /^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", `'\\''`)}'`
}

function assemble(options: RuntimeOptions, internals: Internals): Services {
  const cast = new Cast(options.actors ?? {})
  const dataDir = resolve(options.dataDir ?? defaultDataDir())
  const store = options.store ?? levelStore(dataDir, { thread: options.thread })
  const clock = options.clock ?? systemClock
  const newId = idSource()
  const suffix = options.dataDir === undefined ? [] : ['--data-dir', shellQuote(dataDir)]
  return {
    ...internals,
    dataDir,
    store,
    cast,
    clock,
    journal: new Journal(store),
    catalog: openCatalog(store),
    feed: new Feed(store),
    logs: new Logs(dataDir),
    validators: new Map(Object.entries(options.validations ?? {})),
    maxFileBytes: options.maxFileBytes ?? LIMITS.newFileBytes,
    stamp() {
      const nowMs = clock.now()
      return { at: new Date(nowMs).toISOString(), id: newId(Math.floor(nowMs)) }
    },
    spellFor:
      (planId) =>
      (verb, ...rest) =>
        ['planchart plan', verb, planId, ...rest, ...suffix].join(' '),
  }
}

/** `createRuntime`, with the fault points and deadlines that tests need. */
export function openRuntime(options: RuntimeOptions, internals: Partial<Internals> = {}): Runtime {
  checkOptions(options)
  const services = assemble(options, { ...INTERNALS, ...internals })
  const dispatcher = new Dispatcher(services, options.concurrency ?? 256)
  let closing: Promise<void> | undefined

  async function close(): Promise<void> {
    await dispatcher.close()
    services.feed.close()
    await services.store.close()
  }

  return {
    dataDir: services.dataDir,
    actions: services.catalog.actions,
    projects: services.catalog.projects,
    invariants: new Invariants(services),
    plans: new Plans(services, dispatcher),
    recover: () => recover(services, dispatcher),
    close: () => (closing ??= close()),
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
