import type { StandardSchemaV1 } from '@standard-schema/spec'
import type { InspectionEvent } from 'xstate'
import type { PlanCommandLine } from '../machines/plan/advice.ts'
import type { Stamp } from '../machines/plan/events.ts'
import type { FaultHook } from '../store/faults.ts'
import type { Journal } from '../store/journal.ts'
import type { Logs } from '../store/logs/index.ts'
import type { Store } from '../store/store.ts'
import type { Validator } from './agents/actor.ts'
import type { ActorRegistry } from './agents/registry.ts'
import type { Catalog } from './catalog/index.ts'
import type { Clock } from './clock.ts'
import type { Feed } from './live/feed.ts'
import type { Guard, RuntimeOptions } from './options.ts'

/** What tests may change, and hosts may not. */
export interface Internals {
  fault: FaultHook
  /** How long stopped work gets to end by itself. */
  graceMs: number
  /** How long a command waits for another process to hear it, or to let a plan go. */
  patienceMs: number
}

/** What the parts of one runtime share. */
export interface Services extends Internals, Pick<RuntimeOptions, 'env' | 'exec'> {
  dataDir: string
  store: Store
  journal: Journal
  catalog: Catalog
  feed: Feed
  logs: Logs
  registry: ActorRegistry
  validators: Map<string, Validator>
  /** Of the arguments of what this host has defined, by its name; null for one that takes none. */
  schemas: Map<string, StandardSchemaV1 | null>
  guards: Map<string, Guard>
  /** The signal that ends each server which this runtime is running. */
  servers: Set<AbortSignal>
  inspect: ((event: InspectionEvent) => void) | undefined
  clock: Clock
  maxFileBytes: number
  stamp: () => Stamp
  commandLine: (...words: string[]) => string
  planCommandLine: PlanCommandLine
}
