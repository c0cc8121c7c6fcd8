import type { Level } from 'level'
import { LOST, seal } from './checksum.ts'
import type { Subject } from './notices.ts'
import type { Head } from './records.ts'

/** Where stored values come from: the database, or a draft over it. */
export interface Source {
  getSync(key: string): string | undefined
}

/** The writes that will share one batch. Each sees those before it. */
export class Draft implements Source {
  readonly level: Level
  /** Undefined deletes the key. */
  readonly values = new Map<string, string | undefined>()
  readonly subjects: Subject[] = []
  /** Of the plans that were written lately. It lasts as long as the database is held and no commit fails. */
  readonly heads: Map<string, Head>

  constructor(level: Level, heads = new Map<string, Head>()) {
    this.level = level
    this.heads = heads
  }

  getSync(key: string): string | undefined {
    return this.values.has(key) ? this.values.get(key) : this.level.getSync(key)
  }

  put(key: string, text = ''): void {
    this.values.set(key, seal(key, text))
  }

  markLost(key: string): void {
    this.values.set(key, LOST)
  }

  delete(key: string): void {
    this.values.set(key, undefined)
  }
}
