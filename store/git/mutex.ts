import { randomBytes, randomUUID } from 'node:crypto'
import { mkdir, rename, rm, rmdir } from 'node:fs/promises'
import { join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { WorkError } from '../../machines/model/errors.ts'
import { isLiveMark, Mark } from '../marks.ts'
import { processStart } from '../processes.ts'
import { hasCode, namesIn } from './disk.ts'
import { Slots } from './slots.ts'

const POLL_MS = 15
const PATIENCE_MS = 5 * 60_000

/** The calls in this process that wait for one lock, and whom they have been waiting for. Only the first bids for it. */
interface Line {
  front: Slots
  holder: string
  since: number
}

const lines = new Map<string, Line>()

/**
 * Runs `work` while no other process, and no other call in this one, holds `lock`.
 *
 * The lock is a folder with one file that is named for its holder. A rename can replace an empty folder but not a
 * full one, and a dead holder's file is removed by its name, so two waiters can never both take over.
 */
export async function withMutex<T>(lock: string, work: () => Promise<T>): Promise<T> {
  const line = lines.get(lock) ?? { front: new Slots(1), holder: '', since: 0 }
  lines.set(lock, line)
  const release = await line.front.run(() => acquire(lock, line)).finally(() => line.front.isIdle && lines.delete(lock))
  try {
    return await work()
  } finally {
    await release()
  }
}

async function acquire(lock: string, line: Line): Promise<() => Promise<void>> {
  const holder = `${process.pid}_${startOf(process.pid)}_${randomBytes(6).toString('hex')}`
  const bid = `${lock}.${randomUUID()}`
  await mkdir(bid, { recursive: true, mode: 0o700 })
  let mark: Mark | undefined
  try {
    mark = new Mark(join(bid, holder))
    await moveIn(lock, bid, line)
  } catch (error) {
    mark?.remove(join(bid, holder))
    await rm(bid, { recursive: true, force: true })
    throw error
  }
  return async () => {
    mark.remove(join(lock, holder))
    // This fails when the next holder has already moved in.
    await rmdir(lock).catch(() => undefined)
  }
}

async function moveIn(lock: string, bid: string, line: Line): Promise<void> {
  for (;;) {
    try {
      return await rename(bid, lock)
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
    if (holder !== line.holder) Object.assign(line, { holder, since: Date.now() })
    if (Date.now() - line.since > PATIENCE_MS) {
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
