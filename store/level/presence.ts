import { createHash } from 'node:crypto'
import { readdirSync, rmSync, statSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { pidExists, processStart } from '../processes.ts'
import type { Owner } from '../store.ts'
import { makePrivate } from './folders.ts'

/** An owner may come from an imported plan, so none of its text goes into a path. */
function markOf(folder: string, { pid, token, host, started }: Owner): string {
  const digest = createHash('sha256').update(JSON.stringify([token, host, started]))
  return join(folder, `${Number(pid)}-${digest.digest('hex').slice(0, 32)}`)
}

/** Leaves a mark for as long as the handle is open, and clears away those of processes that have died. */
export function arrive(folder: string, self: Owner): void {
  makePrivate(folder)
  for (const name of readdirSync(folder)) {
    if (!pidExists(Number.parseInt(name, 10))) rmSync(join(folder, name), { force: true })
  }
  writeFileSync(markOf(folder, self), '')
}

export function leave(folder: string, self: Owner): void {
  rmSync(markOf(folder, self), { force: true })
}

/** The start mark tells machines apart. Their names cannot: a laptop's changes with the network. */
export function isPresent(folder: string, owner: Owner): boolean {
  const marked = statSync(markOf(folder, owner), { throwIfNoEntry: false }) !== undefined
  return marked && processStart(owner.pid) === owner.started
}
