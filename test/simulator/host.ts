import { readdirSync, rmSync } from 'node:fs'
import { join } from 'node:path'
import { openRuntime } from '../../actors/api/runtime.ts'
import { PlanchartError, type PlanHandle, type Runtime, type RuntimeOptions, type Store } from '../../index.ts'
import type { Fault } from './scenario.ts'

const CALLS = ['append', 'read', 'findKey', 'events', 'list', 'getDocument', 'putDocument']

/** One life of a process that runs plans: a runtime, and the faults that befall it. */
export class Host {
  readonly runtime: Runtime
  /** The store without the faults, for the model to read. */
  readonly store: Store
  /** Resolves if it dies where it stands, so that calls on it will never return. */
  readonly frozen: Promise<void>
  isDead = false
  isClosed = false
  #isFrozen = false
  readonly #handles = new Map<string, PlanHandle>()
  #freeze!: () => void
  readonly #strikes: (point: string) => Fault | undefined

  constructor(store: Store, options: RuntimeOptions, strikes: (point: string) => Fault | undefined) {
    this.store = store
    this.#strikes = strikes
    this.frozen = new Promise((resolve) => {
      this.#freeze = resolve
    })
    const faulty = new Proxy({} as Store, {
      get: (_, name: keyof Store) => {
        if (name === 'close') return async () => {}
        const member = store[name]
        if (typeof member !== 'function') return member
        const call = member.bind(store) as (...args: unknown[]) => unknown
        if (!CALLS.includes(name)) return call
        return async (...args: unknown[]) => {
          await this.#reach(`store.${name}`)
          return call(...args)
        }
      },
    })
    this.runtime = openRuntime({ ...options, store: faulty }, { fault: (point) => this.#reach(point) })
  }

  async plan(planId: string) {
    const handle = this.#handles.get(planId) ?? (await this.runtime.plans.get(planId))
    this.#handles.set(planId, handle)
    return handle
  }

  close() {
    this.isClosed = true
    return this.runtime.close()
  }

  async end() {
    if (this.#isFrozen) this.#dropLocks()
    else await this.close()
    await this.store.close()
  }

  /** These lapse when their holder's process ends, which this one does not. */
  #dropLocks() {
    const folder = join(this.runtime.dataDir, 'repositories')
    for (const name of readdirSync(folder)) if (name.endsWith('.lock')) rmSync(join(folder, name), { recursive: true })
  }

  /** A dead host's every call fails, so its work unwinds without a trace in the store. */
  async #reach(point: string) {
    const fault = this.isDead ? undefined : this.#strikes(point)
    if (fault?.isCrash) this.isDead = true
    // Unwinding would tidy up the project, which a process that was killed cannot do.
    if (fault?.isCrash && point.startsWith('apply.') && point !== 'apply.working') {
      this.#isFrozen = true
      this.#freeze()
      await new Promise(() => {})
    }
    if (fault || this.isDead) throw new PlanchartError('IO_ERROR', `A simulated fault at ${point}`)
  }
}
