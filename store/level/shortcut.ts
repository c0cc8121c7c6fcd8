import { setImmediate as nextTurn } from 'node:timers/promises'
import { type Folders, foldersOf } from './folders.ts'
import { type Lease, underLease } from './lease.ts'
import { NoticeBoard } from './notices.ts'
import type { Backend, BackendOptions, Operation } from './operations.ts'
import { headOf } from './records.ts'
import { type EncodedAppend, RedoWriter } from './redo.ts'

/** One plan's small appends, with no other call between them. A slow disk never gets so many done in this time. */
const BURST = { appends: 16, withinMs: 64, mostBytes: 16 * 1024 }

/**
 * In a burst, waking the store's thread and LevelDB's, and being woken by them, takes longer than the disk does. So
 * this thread then takes a lease, and syncs each append to the redo log itself. Any other call ends that.
 */
export class Shortcut implements Backend {
  readonly #engine: Backend
  readonly #folders: Folders
  readonly #token: string
  #inFlight = 0
  #run = { id: '', appends: 0, sinceMs: 0, isBurst: false }
  #lease: Lease | undefined
  #redoLog: RedoWriter | undefined
  #board: NoticeBoard | undefined
  #failure: Error | undefined

  constructor(engine: Backend, { dataDir, token }: BackendOptions) {
    this.#engine = engine
    this.#folders = foldersOf(dataDir)
    this.#token = token
  }

  async call(name: Operation, args: unknown[]): Promise<unknown> {
    const append = name === 'append' && this.#inFlight === 0 ? (args as EncodedAppend) : undefined
    const isBurst = this.#keepPace(append)
    this.#inFlight++
    try {
      if (isBurst && this.#write(append as EncodedAppend)) return await this.#acknowledge()
      this.#dropLease()
      const result = await this.#engine.call(name, args)
      if (result === true && isBurst && this.#run.isBurst) await this.#takeLease()
      return result
    } finally {
      this.#inFlight--
    }
  }

  close(): Promise<void> {
    this.#dropLease()
    return this.#engine.close()
  }

  /** The engine has died without revoking its lease, so another process may have the store by now. */
  fail(error: Error): void {
    this.#failure = error
    this.#dropLease()
  }

  /** The host's timers and sockets get their turn between any two appends. */
  async #acknowledge(): Promise<true> {
    await nextTurn()
    if (this.#failure) throw this.#failure
    return true
  }

  /** Counts a call, and says whether it is part of a burst. */
  #keepPace(append: EncodedAppend | undefined): boolean {
    const id = append && sizeOf(append) <= BURST.mostBytes ? append[0] : ''
    const [run, now] = [this.#run, performance.now()]
    const goesOn = id !== '' && id === run.id && now - run.sinceMs <= BURST.withinMs
    if (!goesOn || ++run.appends === BURST.appends) this.#run = { id, appends: 0, sinceMs: now, isBurst: goesOn }
    return this.#run.isBurst
  }

  async #takeLease(): Promise<void> {
    // Without one, appends go the usual way, and report the fault if it is theirs too.
    this.#lease = (await this.#engine.call('lease', [this.#run.id]).catch(() => undefined)) as Lease | undefined
    if (!this.#lease) this.#keepPace(undefined)
  }

  /** Gives false for an append that has to go to the engine, which is also who refuses one. */
  #write(append: EncodedAppend): boolean {
    const lease = this.#lease
    if (!lease) return false
    const [id, record, events] = append
    const [head, [revision, sequence, key]] = [headOf(record), lease.head]
    if (head[0] !== revision + 1 || head[1] !== sequence + events.length || head[2] !== key) return false
    // A write that fails may have landed all the same, so nothing may follow it here.
    this.#lease = undefined
    return underLease(lease, () => {
      const batch = lease.lastBatch + 1
      this.#redoLog ??= new RedoWriter(this.#folders.journal)
      this.#board ??= new NoticeBoard(this.#folders.notices)
      if (!this.#redoLog.add([batch, append])) return false
      this.#board.post([batch, this.#token, [[id]]])
      this.#lease = { shared: lease.shared, lastBatch: batch, head }
      return true
    })
  }

  #dropLease(): void {
    this.#redoLog?.close()
    this.#board?.close()
    this.#lease = this.#redoLog = this.#board = undefined
  }
}

function sizeOf([, record, events]: EncodedAppend): number {
  return events.reduce((bytes, event) => bytes + event.length, record.length)
}
