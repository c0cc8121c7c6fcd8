import type { Level } from 'level'
import type { NativeLevel } from './database.ts'

const SLICE = { entries: 50_000, bytes: 16 * 2 ** 20 }
/** Keys are ASCII, and begin with a letter. */
const LAST_KEY = '~'

/**
 * LevelDB frees what was deleted only when it happens to rewrite those tables. This has it rewrite the slice of keys
 * after the cursor, and stops there so that other handles get their turns. Gives the next cursor, if there is one.
 */
export async function compactSlice(level: Level, cursor: string): Promise<string | undefined> {
  const iterator = level.iterator({ gt: cursor, fillCache: false, highWaterMarkBytes: SLICE.bytes })
  const end = (await iterator.nextv(SLICE.entries).finally(() => iterator.close())).at(-1)?.[0]
  await (level as NativeLevel).compactRange(cursor, end ?? LAST_KEY)
  return end !== undefined && end > cursor ? end : undefined
}
