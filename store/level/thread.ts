import { createRequire } from 'node:module'
import { Worker } from 'node:worker_threads'
import { PlanchartError } from '../../machines/model/errors.ts'
import { ownFile } from '../own-files.ts'
import { bundling, type Reply, type Request } from './messages.ts'
import type { Backend, BackendOptions } from './operations.ts'

/** Runs the engine in a worker thread, where it can hand the database over while the host's event loop is blocked. */
export class EngineThread implements Backend {
  readonly #worker: Worker
  readonly #send: (request: Request) => void
  readonly #pending = new Map<number, { resolve(result: unknown): void; reject(error: Error): void }>()
  /** The reads of documents in the message that is still to be sent, and that no write of one follows. */
  readonly #unsentReads = new Map<string, Promise<unknown>>()
  #lastId = 0

  /** After `onExit` the thread takes no more calls. */
  constructor(options: BackendOptions, onExit: (error: Error) => void) {
    // The host's own flags, such as --input-type or a loader, are not meant for this script.
    this.#worker = new Worker(ownFile('#level-worker'), { workerData: options, execArgv: [] })
    // Node unloads an addon that only a worker has loaded when that worker ends. LevelDB's compaction thread lives on
    // in that code, and would crash the process, so this thread holds the addon too. The rest of `level` is slow to load.
    createRequire(createRequire(import.meta.url).resolve('level'))('classic-level/binding.js')
    this.#send = bundling((requests) => {
      this.#unsentReads.clear()
      this.#worker.postMessage(requests)
    })
    let reason = 'it was ended'
    this.#worker.on('message', (replies: Reply[]) => this.#settle(replies))
    this.#worker.on('error', (error) => {
      reason = error.message
    })
    this.#worker.on('exit', () => {
      const message = `The store's thread stopped (${reason}). Try again; if it keeps stopping, reinstall Planchart.`
      onExit(new PlanchartError('IO_ERROR', message))
      this.#settle([...this.#pending.keys()].map((id) => [id, undefined, { code: 'IO_ERROR', message }]))
    })
  }

  /** Plans that start together ask for the same action, settings and invariants, and one answer does for all. */
  call(name: Request[1], args: unknown[]): Promise<unknown> {
    if (name === 'putDocument') this.#unsentReads.clear()
    const key = name === 'loadDocument' ? JSON.stringify(args) : undefined
    const shared = key && this.#unsentReads.get(key)
    if (shared) return shared
    const id = ++this.#lastId
    if (this.#pending.size === 0) this.#worker.ref()
    const answer = new Promise((resolve, reject) => this.#pending.set(id, { resolve, reject }))
    if (key) this.#unsentReads.set(key, answer)
    this.#send([id, name, args])
    return answer
  }

  async close(): Promise<void> {
    await this.call('close', [])
    await this.#worker.terminate()
  }

  #settle(replies: Reply[]): void {
    for (const [id, result, failure] of replies) {
      const call = this.#pending.get(id)
      this.#pending.delete(id)
      if (failure) call?.reject(new PlanchartError(failure.code, failure.message))
      else call?.resolve(result)
    }
    if (this.#pending.size === 0) this.#worker.unref()
  }
}
