import { createHash } from 'node:crypto'
import { readdirSync, rmSync } from 'node:fs'
import { join } from 'node:path'
import { isLiveMark, Mark } from '../marks.ts'
import { pidExists, processStart } from '../processes.ts'
import type { Owner } from '../store.ts'
import { makePrivate } from './folders.ts'

/** An owner may come from an imported plan, so none of its text goes into a path. */
function markOf(folder: string, { pid, token, host, started }: Owner): string {
  const digest = createHash('sha256').update(JSON.stringify([token, host, started]))
  return join(folder, `${Number(pid)}-${digest.digest('hex').slice(0, 32)}`)
}

/** Leaves a mark for as long as the handle is open. Gives the function that takes it away. */
export function arrive(folder: string, self: Owner): () => void {
  makePrivate(folder)
  const path = markOf(folder, self)
  const mark = new Mark(path)
  return () => mark.remove(path)
}

/** Clears away the marks of processes that have died. */
export async function clearDead(folder: string): Promise<void> {
  for (const name of readdirSync(folder).filter((each) => !each.startsWith('.'))) {
    const path = join(folder, name)
    if (!(await isLiveMark(path, () => pidExists(Number.parseInt(name, 10))))) rmSync(path, { force: true })
  }
}

/** The start mark tells machines apart. Their names cannot: a laptop's changes with the network. */
export function isPresent(folder: string, owner: Owner): Promise<boolean> {
  return isLiveMark(markOf(folder, owner), () => processStart(owner.pid) === owner.started)
}
