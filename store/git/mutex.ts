import { randomBytes, randomUUID } from 'node:crypto'
import { join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { WorkError } from '../../machines/model/errors.ts'
import { isLiveMark, Mark } from '../marks.ts'
import { processStart } from '../processes.ts'
import { hasCode, namesIn } from './disk.ts'
import { mkdir, rename, rm, rmdir } from './in-place.ts'
import { Slots } from './slots.ts'

const POLL_MS = 15
const PATIENCE_MS = 5 * 60_000

/** The calls in this process that wait for one lock, and whom they have been waiting for. Only the first tries to take it. */
interface Waiters {
  front: Slots
  holder: string
  since: number
}

const waitersByLock = new Map<string, Waiters>()

/**
 * Runs `work` while no other process, and no other call in this one, holds `lock`.
 *
 * The lock is a folder with one file that is named for its holder. A rename can replace an empty folder but not a
 * full one, and a dead holder's file is removed by its name, so two waiters can never both take over. Processes of
 * earlier releases take the same locks, so the layout and the holder's name must not change.
 */
export async function withMutex<T>(lock: string, work: () => Promise<T>): Promise<T> {
  const waiters = waitersByLock.get(lock) ?? { front: new Slots(1), holder: '', since: 0 }
  waitersByLock.set(lock, waiters)
  const release = await waiters.front
    .run(() => acquire(lock, waiters))
    .finally(() => waiters.front.isIdle && waitersByLock.delete(lock))
  try {
    return await work()
  } finally {
    await release()
  }
}

async function acquire(lock: string, waiters: Waiters): Promise<() => Promise<void>> {
  const holder = `${process.pid}_${startOf(process.pid)}_${randomBytes(6).toString('hex')}`
  const draft = `${lock}.${randomUUID()}`
  await mkdir(draft, { recursive: true, mode: 0o700 })
  let mark: Mark | undefined
  try {
    mark = new Mark(join(draft, holder))
    await renameWhenFree(lock, draft, waiters)
  } catch (error) {
    mark?.remove(join(draft, holder))
    await rm(draft, { recursive: true, force: true })
    throw error
  }
  return async () => {
    mark.remove(join(lock, holder))
    // This fails when the next holder has already taken the lock.
    await rmdir(lock).catch(() => undefined)
  }
}

async function renameWhenFree(lock: string, draft: string, waiters: Waiters): Promise<void> {
  for (;;) {
    try {
      return await rename(draft, lock)
    } catch (error) {
      if (!hasCode(error, 'ENOTEMPTY', 'EEXIST')) throw error
    }
    const [holder] = await namesIn(lock)
    if (holder === undefined) continue
    const [pid, start] = holder.split('_')
    if (!(await isLiveMark(join(lock, holder), () => startOf(Number(pid)) === start))) {
      await rm(join(lock, holder), { force: true })
      continue
    }
    if (holder !== waiters.holder) Object.assign(waiters, { holder, since: Date.now() })
    if (Date.now() - waiters.since > PATIENCE_MS) {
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
