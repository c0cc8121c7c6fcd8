import { randomFillSync } from 'node:crypto'
import { monotonicFactory } from 'ulid'
import { PlanchartError } from '../machines/model/errors.ts'
import type { Stamp } from '../machines/plan/events.ts'

/** Gives ULIDs that rise. The library's own source of chance makes a system call for every character. */
function idSource(): (timeMs: number) => string {
  const pool = new Uint8Array(1024)
  let used = pool.length
  return monotonicFactory(() => {
    if (used === pool.length) {
      randomFillSync(pool)
      used = 0
    }
    return (pool[used++] ?? 0) / 256
  })
}

/** Gives each event its time and a fresh id. Many come in one millisecond, and share its spelling. */
export function stamper(now: () => number): () => Stamp {
  const newId = idSource()
  let last = { timeMs: Number.NaN, at: '' }
  return () => {
    const timeMs = Math.floor(now())
    if (timeMs !== last.timeMs) last = { timeMs, at: new Date(timeMs).toISOString() }
    return { at: last.at, id: newId(timeMs) }
  }
}

/** Ids are accepted in any letter case, and by a prefix or suffix. */
export function toFragment(given: unknown, what: string): string {
  if (typeof given === 'string' && given.trim() !== '') return given.trim().toUpperCase()
  throw new PlanchartError('INVALID_INPUT', `The ${what} id must be text that is not empty`)
}

export function onlyMatch(matches: string[], given: string, what: string, where: string): string {
  const [only, other] = matches
  if (only === undefined) throw new PlanchartError('NOT_FOUND', `No ${what} has the id "${given}". See ${where}`)
  if (other === undefined) return only
  throw new PlanchartError('INVALID_INPUT', `"${given}" fits more than one ${what}, such as ${only} and ${other}`)
}

/** The one id among these that `given` stands for. `where` is the command that lists them. */
export function matchId(ids: Iterable<string>, given: string, what: string, where: string): string {
  const fragment = toFragment(given, what)
  const matches = [...ids].filter((id) => id.startsWith(fragment) || id.endsWith(fragment))
  return onlyMatch(matches, given, what, where)
}
