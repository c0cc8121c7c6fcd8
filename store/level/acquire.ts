import { setTimeout as sleep } from 'node:timers/promises'
import { PlanchartError } from '../../machines/model/errors.ts'
import { claimants } from './claims.ts'
import { Database } from './database.ts'
import { claimIfEmpty, foldersOf, makePrivate } from './folders.ts'
import { checkFormat } from './format.ts'
import { Ticket } from './queue.ts'

const POLL_MS = 3
/** A claim can outlive its process, when that is a zombie or its pid is reused, so the lock itself is tried too. */
const DOUBT_MS = 100

/** Waits in line for the database. Undefined if `keepWaiting` says no first; it is asked after each miss. */
export async function acquire(
  dataDir: string,
  token: string,
  keepWaiting: () => boolean,
): Promise<Database | undefined> {
  const folders = foldersOf(dataDir)
  const isNew = !checkFormat(folders.journal)
  for (const folder of [folders.journal, folders.queue, folders.claims]) makePrivate(folder)
  if (isNew) claimIfEmpty(dataDir)
  const ticket = new Ticket(folders.queue)
  let triedAt = performance.now()
  try {
    for (;;) {
      if (ticket.isFirst() && (claimants(folders.claims).length === 0 || performance.now() - triedAt > DOUBT_MS)) {
        const database = await Database.open(folders, token)
        if (database) return database
        triedAt = performance.now()
      }
      if (!keepWaiting()) return undefined
      await sleep(POLL_MS)
    }
  } finally {
    ticket.discard()
  }
}

export function busy(dataDir: string, waitedMs: number): PlanchartError {
  const [pid] = claimants(foldersOf(dataDir).claims)
  const holder = pid === undefined ? 'another process' : `process ${pid}`
  return new PlanchartError(
    'STORE_BUSY',
    `Gave up after ${waitedMs} ms of waiting for the store in ${dataDir}, which ${holder} holds. ` +
      'If that process is stopped (Ctrl-Z), continue it or end it, then try again.',
  )
}
