import { randomUUID } from 'node:crypto'
import { hostname } from 'node:os'
import { PlanchartError } from '../../machines/model/errors.ts'
import { ownFile } from '../own-files.ts'
import { processStart } from '../processes.ts'
import type { Change, Owner } from '../store.ts'
import { explain } from './failures.ts'
import { type Folders, foldersOf } from './folders.ts'
import { checkFormat } from './format.ts'
import { followNotices } from './notices.ts'
import type { Arguments, Backend, BackendOptions, Operation, Result } from './operations.ts'
import { arrive, clearDead, isPresent } from './presence.ts'
import { Shortcut } from './shortcut.ts'
import { checkTables } from './tables.ts'
import { EngineThread } from './thread.ts'

/** The life of one handle: who it is, what it has in flight, and its end. It touches nothing until it is used. */
export class Handle {
  readonly #options: BackendOptions
  readonly #folders: Folders
  readonly #threaded: boolean
  readonly #subscriptions = new Set<() => void>()
  #backend: Backend | undefined
  #self: Owner | undefined
  #leave: (() => void) | undefined
  #clearing: Promise<void> | undefined
  #hasBadTable = false
  #inFlight = 0
  #onDrained: (() => void) | undefined
  #closing: Promise<void> | undefined

  constructor(dataDir: string, threaded: boolean, busyTimeoutMs: number) {
    this.#options = { dataDir, busyTimeoutMs, token: randomUUID() }
    this.#folders = foldersOf(dataDir)
    this.#threaded = threaded
  }

  /** Nobody can ask after a handle that has not given out its name, so one that only reads leaves no mark. */
  get self(): Owner {
    const { pid } = process
    this.#self ??= { token: this.#options.token, pid, host: hostname(), started: processStart(pid) ?? '' }
    try {
      if (!this.#closing) this.#arrive()
    } catch {
      // The next call tries again, and reports the failure.
    }
    return this.#self
  }

  isPresent(owner: Owner): Promise<boolean> {
    return isPresent(this.#folders.handles, owner)
  }

  /** Opening looks only at tables that were written to, but a disk can also decay unseen. */
  async checkAllTables(): Promise<void> {
    try {
      if (checkFormat(this.#folders.journal) > 0) await checkTables(this.#folders, 0)
      this.#hasBadTable = false
    } catch (error) {
      this.#hasBadTable = true
      throw error
    }
  }

  /** Runs one of the port's calls, which `close` then waits for. */
  async use<Value>(work: () => Value | Promise<Value>): Promise<Value> {
    this.#assertOpen()
    this.#inFlight++
    try {
      this.#arrive()
      // The database may be open already, and then nothing else keeps a call away from that table.
      if (this.#hasBadTable) await this.checkAllTables()
      return await work()
    } catch (error) {
      throw explain(error, this.#options.dataDir)
    } finally {
      if (--this.#inFlight === 0) this.#onDrained?.()
    }
  }

  call<Name extends Operation>(name: Name, ...args: Arguments<Name>): Promise<Result<Name>> {
    this.#backend ??= this.#threaded ? this.#startThread() : localEngine(this.#options)
    return this.#backend.call(name, args) as Promise<Result<Name>>
  }

  subscribe(listener: (change: Change) => void): () => void {
    this.#assertOpen()
    const end = followNotices(this.#folders.notices, this.#options.token, listener)
    this.#subscriptions.add(end)
    return () => {
      this.#subscriptions.delete(end)
      end()
    }
  }

  close(): Promise<void> {
    return (this.#closing ??= this.#close())
  }

  async #close(): Promise<void> {
    for (const end of this.#subscriptions) end()
    if (this.#inFlight > 0) {
      await new Promise<void>((resolve) => {
        this.#onDrained = resolve
      })
    }
    try {
      await this.#backend?.close()
      await this.#clearing
      this.#leave?.()
    } catch (error) {
      throw explain(error, this.#options.dataDir)
    }
  }

  #startThread(): Backend {
    const thread = new EngineThread(this.#options, (error) => {
      shortcut.fail(error)
      this.#backend = undefined
    })
    const shortcut = new Shortcut(thread, this.#options)
    return shortcut
  }

  #arrive(): void {
    if (this.#leave || !this.#self) return
    checkFormat(this.#folders.journal)
    this.#leave = arrive(this.#folders.handles, this.#self)
    // A dead process's mark does no harm where it is.
    this.#clearing = clearDead(this.#folders.handles).catch(() => {})
  }

  #assertOpen(): void {
    if (this.#closing) throw new PlanchartError('CLOSED', 'The store has been closed. Open a new one to go on.')
  }
}

/** Imported on demand, so that a host whose database is in a thread does not load the engine a second time. */
function localEngine(options: BackendOptions): Backend {
  const engine = import('./engine.ts').then(
    ({ Engine }) => new Engine(options),
    (error: unknown) => {
      // LevelDB's addon does not load from a bundle, and this says so if that is the cause.
      ownFile('#level-worker')
      throw error
    },
  )
  return {
    call: async (name, args) => (await engine).call(name, args),
    close: async () => (await engine).close(),
  }
}
