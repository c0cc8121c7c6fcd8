import { join } from 'node:path'
import { onTestFinished, vi } from 'vitest'
import { postgresStore, startWorker, type WorkerOptions } from '../../actors/cluster/public.ts'
import type { ActionInput, Runtime } from '../../index.ts'
import { Shell } from '../cli/shell.ts'
import { emptyDatabase, sql } from './database.ts'

/** A world with a database, a client of it, and workers in this process. Each has a data folder of its own. */
export class Team extends Shell {
  readonly url: string
  readonly client: Runtime
  readonly errors: string[] = []
  #workers = 0

  constructor(url: string) {
    super()
    this.url = url
    this.client = this.open({ store: postgresStore(url) })
  }

  static async gather() {
    return new Team(await emptyDatabase())
  }

  async worker(options: WorkerOptions = {}) {
    const worker = await startWorker({
      store: options.store ?? postgresStore(this.url),
      dataDir: join(this.root, `worker-${++this.#workers}`),
      onError: ({ message }) => this.errors.push(message),
      ...options,
    })
    onTestFinished(() => worker.close())
    return worker
  }

  /** A plan with no project. */
  bare(action: Partial<ActionInput>) {
    return this.plan(this.client, action, { projects: [] })
  }

  /** As if the worker that has this plan had been silent for too long. */
  async lapse(planId: string) {
    const owner = 'SELECT owner FROM planchart.plans WHERE id = $1'
    await sql(this.url, `DELETE FROM planchart.leases WHERE token = (${owner})`, [planId])
  }

  /** Waits until steps have noted this many lines. */
  hears(count: number) {
    return vi.waitUntil(() => this.noted().length >= count, { timeout: 60_000, interval: 20 })
  }
}

export const note = (text: string) => `echo ${text} >> "$NOTES"`
export const HOLD = 'until test -e "$NOTES.fixed"; do sleep 0.05; done'
