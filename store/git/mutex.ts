import { randomUUID } from 'node:crypto'
import { mkdir, rename, rm, rmdir, writeFile } from 'node:fs/promises'
import { join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { WorkError } from '../../machines/errors.ts'
import { processStart } from '../processes.ts'
import { hasCode, namesIn } from './disk.ts'

const POLL_MS = 15
const PATIENCE_MS = 5 * 60_000

/**
 * Runs `work` while no other process, and no other call in this one, holds `lock`.
 *
 * The lock is a folder with one file that is named for its holder. A rename can replace an empty folder but not a
 * full one, and a dead holder's file is removed by its name, so two waiters can never both take over.
 */
export async function withMutex<T>(lock: string, work: () => Promise<T>): Promise<T> {
  const holder = `${process.pid}_${startOf(process.pid)}_${randomUUID()}`
  const bid = `${lock}.${randomUUID()}`
  await mkdir(bid, { recursive: true, mode: 0o700 })
  try {
    await writeFile(join(bid, holder), '')
    await acquire(lock, bid)
  } catch (error) {
    await rm(bid, { recursive: true, force: true })
    throw error
  }
  try {
    return await work()
  } finally {
    await rm(join(lock, holder), { force: true })
    // This fails when the next holder has already moved in.
    await rmdir(lock).catch(() => undefined)
  }
}

async function acquire(lock: string, bid: string): Promise<void> {
  let waitingFor = { holder: '', since: 0 }
  for (;;) {
    try {
      return await rename(bid, lock)
    } catch (error) {
      if (!hasCode(error, 'ENOTEMPTY', 'EEXIST')) throw error
    }
    const [holder] = await namesIn(lock)
    if (holder === undefined) continue
    const [pid, start] = holder.split('_')
    if (startOf(Number(pid)) !== start) {
      await rm(join(lock, holder), { force: true })
      continue
    }
    if (holder !== waitingFor.holder) waitingFor = { holder, since: Date.now() }
    if (Date.now() - waitingFor.since > PATIENCE_MS) {
      throw new WorkError('resource', `Process ${pid} has held ${lock} for too long.`, {
        hint: `Let process ${pid} finish, or end it, then retry.`,
      })
    }
    await sleep(POLL_MS)
  }
}

function startOf(pid: number): string {
  return encodeURIComponent(processStart(pid) ?? 'gone')
}
