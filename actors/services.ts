import type { SpellFor } from '../machines/advice.ts'
import type { Stamp } from '../machines/events.ts'
import type { Catalog } from '../store/catalog/index.ts'
import type { FaultHook } from '../store/faults.ts'
import type { Journal } from '../store/journal.ts'
import type { Feed } from '../store/live/feed.ts'
import type { Logs } from '../store/logs/index.ts'
import type { Store } from '../store/store.ts'
import type { Validator } from './actor.ts'
import type { Cast } from './cast.ts'
import type { Clock } from './clock.ts'
import type { RuntimeOptions } from './options.ts'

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
  cast: Cast
  validators: Map<string, Validator>
  clock: Clock
  maxFileBytes: number
  stamp: () => Stamp
  spell: (...words: string[]) => string
  spellFor: SpellFor
}
