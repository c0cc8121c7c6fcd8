import { existsSync, rmSync } from 'node:fs'
import { join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { Level } from 'level'
import { FORMAT } from '../format.ts'
import { Claim } from './claims.ts'
import { Draft } from './draft.ts'
import { isDamage, rootCause } from './failures.ts'
import type { Folders } from './folders.ts'
import { checkFormat } from './format.ts'
import { type Lease, newLease, revoke, wasUsed } from './lease.ts'
import { lastBatch, markLosses, stamp } from './lost-writes.ts'
import { migrate } from './migrate.ts'
import { NoticeBoard } from './notices.ts'
import type { Head } from './records.ts'
import { createRedoLog, readRedoLog, removeRedoLog } from './redo.ts'
import { checkChangedTables, trustTables } from './tables.ts'
import { append, currentHead } from './writes.ts'

/** With neither values nor keys built from their neighbours, a bad byte spoils one record and not a whole block. */
const LAYOUT = { compression: false, blockRestartInterval: 1 }
/** From this many level-0 tables on, LevelDB slows every write down. */
const CROWDED_TABLES = 8
const COMPACTION_WAIT_MS = 2000
/** A turn that wrote `leastWritten` bytes is swept up after, in a database of at most `mostStored`. */
const SWEEP = { leastWritten: 2 ** 20, mostStored: 16 * 2 ** 20 }
const ALL_KEYS = ['!', '~'] as const

/** `level` is typed for browsers too, which lack these. */
export type NativeLevel = Level & {
  getProperty(name: string): string
  compactRange(start: string, end: string): Promise<void>
  approximateSize(start: string, end: string): Promise<number>
}

/** The database for as long as one handle has it open. */
export class Database {
  readonly level: NativeLevel
  readonly heads = new Map<string, Head>()
  readonly #folders: Folders
  readonly #claim: Claim
  readonly #board: NoticeBoard
  readonly #token: string
  #batch = 0
  #hasLog = false
  #written = 0
  #hasRedoLog = false
  #lease: Lease | undefined

  private constructor(level: NativeLevel, folders: Folders, claim: Claim, board: NoticeBoard, token: string) {
    this.level = level
    this.#folders = folders
    this.#claim = claim
    this.#board = board
    this.#token = token
  }

  /** Undefined if another handle has it. */
  static async open(folders: Folders, token: string): Promise<Database | undefined> {
    const claim = new Claim(folders.claims)
    let level: NativeLevel | undefined
    let board: NoticeBoard | undefined
    try {
      if (claim.hasRivalInProcess()) {
        claim.withdraw()
        return undefined
      }
      const isNew = !existsSync(join(folders.journal, 'CURRENT'))
      const hasFormat = checkFormat(folders.journal) > 0
      await checkChangedTables(folders)
      // Creating a database over one that has lost its list of tables would delete them all.
      level = new Level(folders.journal, { ...LAYOUT, createIfMissing: !hasFormat }) as NativeLevel
      await level.open()
      claim.clearForeign()
      // Asked again, because another process may have had a whole turn since.
      const format = checkFormat(folders.journal)
      if (format === 0 && isNew) rmSync(folders.notices, { force: true })
      if (format < FORMAT) await migrate(level, folders)
      board = new NoticeBoard(folders.notices)
      const database = new Database(level, folders, claim, board, token)
      await database.#recover()
      return database
    } catch (error) {
      await level?.close()
      board?.close()
      claim.withdraw()
      if (rootCause(error).code === 'LEVEL_LOCKED') return undefined
      throw error
    }
  }

  /** After a failure the log may end in half a record, which would hide what follows: call `abandon`. */
  async commit(draft: Draft): Promise<void> {
    if (draft.values.size > 0) await this.#write(draft)
  }

  /** Lets the handle's own thread append to a plan, through the redo log. Call `catchUp` before any other use. */
  lease(id: string): Lease | undefined {
    const head = currentHead(new Draft(this.level, this.heads), id)
    if (!head) return undefined
    if (!this.#hasRedoLog) createRedoLog(this.#folders.journal)
    this.#hasRedoLog = true
    return (this.#lease = newLease(this.#batch, head))
  }

  /** Whether anything has been appended under the lease since this was last asked. */
  wasUsedUnderLease(): boolean {
    return this.#lease !== undefined && wasUsed(this.#lease)
  }

  /** Ends the lease, and takes in what was appended under it. After a failure, call `abandon`. */
  async catchUp(): Promise<void> {
    if (!this.#lease) return
    await revoke(this.#lease)
    this.#lease = undefined
    this.#board.measure()
    await this.#redo(this.#batch)
  }

  /** Closes for a handle that is waiting, whose open will empty the log. */
  async handOver(): Promise<void> {
    await this.#closeAfter(async () => {})
  }

  /** Closes for what may be a long time, with every record in a table, where damage spreads least. */
  async putAway(): Promise<void> {
    await this.#closeAfter(async () => {
      if (this.#hasLog) await this.#emptyLog()
      if (this.#written >= SWEEP.leastWritten) await this.#sweep()
    })
  }

  /** A redo log is left for the next open. */
  async abandon(): Promise<void> {
    await this.level.close()
    this.#board.close()
    this.#claim.withdraw()
    trustTables(this.#folders)
  }

  async #closeAfter(tidy: () => Promise<void>): Promise<void> {
    try {
      await this.catchUp()
      if (this.#hasRedoLog) removeRedoLog(this.#folders.journal)
      await tidy()
      await this.#awaitCompaction(CROWDED_TABLES)
    } finally {
      await this.abandon()
    }
  }

  async #write(draft: Draft): Promise<void> {
    if (this.#board.isFull) {
      await this.#emptyLog()
      this.#board.startAfresh()
    }
    stamp(draft, ++this.#batch)
    await this.#sync(draft)
    this.#board.post([this.#batch, this.#token, draft.subjects])
  }

  async #sync(draft: Draft): Promise<void> {
    const batch = this.level.batch()
    for (const [key, value] of draft.values) {
      if (value === undefined) batch.del(key)
      else batch.put(key, value)
      this.#written += value?.length ?? 0
    }
    await batch.write({ sync: true })
    this.#hasLog = true
  }

  /** Each entry was given its notice as it was written, so one that cannot be redone is found as a lost batch. */
  async #redo(after: number): Promise<void> {
    const draft = new Draft(this.level, this.heads)
    try {
      for (const [batch, encoded] of readRedoLog(this.#folders.journal, after)) {
        if (!append(draft, ...encoded)) break
        stamp(draft, (this.#batch = batch))
      }
    } catch (error) {
      if (!isDamage(error)) throw error
    }
    if (draft.values.size > 0) await this.#sync(draft)
  }

  async #recover(): Promise<void> {
    // Processes that exit without closing never wait for a compaction, so someone has to.
    await this.#awaitCompaction(CROWDED_TABLES * 2)
    await this.#redo(lastBatch(this.level))
    removeRedoLog(this.#folders.journal)
    const notices = this.#board.inDoubt(lastBatch(this.level))
    const draft = new Draft(this.level)
    this.#batch = markLosses(draft, notices)
    await this.commit(draft)
    if (notices.length > 0 && !this.#hasLog) this.#board.markSettled()
  }

  /** Compacting a range first moves the log into a table, even when the range holds no key. */
  async #emptyLog(): Promise<void> {
    await this.level.compactRange('!', '!')
    this.#hasLog = false
    this.#board.markSettled()
  }

  /** Each step replaces its plan's record. LevelDB drops the old ones only by megabytes, which shows in a small store. */
  async #sweep(): Promise<void> {
    if ((await this.level.approximateSize(...ALL_KEYS)) > SWEEP.mostStored) return
    // LevelDB rewrites a table only to merge another into it, and an empty batch makes that other.
    await this.#write(new Draft(this.level))
    await this.#emptyLog()
    await this.level.compactRange(...ALL_KEYS)
  }

  /** Every turn that writes adds a level-0 table, and closing aborts the compaction that would merge them. */
  async #awaitCompaction(tables: number): Promise<void> {
    const deadline = performance.now() + COMPACTION_WAIT_MS
    while (Number(this.level.getProperty('leveldb.num-files-at-level0')) >= tables && performance.now() < deadline) {
      await sleep(2)
    }
  }
}
