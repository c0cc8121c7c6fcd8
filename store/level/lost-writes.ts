import { unseal } from './checksum.ts'
import type { Draft, Source } from './draft.ts'
import { isDamage } from './failures.ts'
import { keyOf, SPACE } from './keys.ts'
import type { Notice, Subject } from './notices.ts'

// When LevelDB finds a bad byte in its log it drops the batches around it, and says nothing. So every batch leaves
// its number both in the database and in the notice file, and a number that only the file has is a loss.

/** More than a notice file has lines. */
const SLOTS = 32_768
const LAST_BATCH = keyOf(SPACE.batch)

function slotOf(batch: number): string {
  return keyOf(SPACE.batch, String(batch % SLOTS))
}

/** Undefined if it is there and cannot be read, which is no sign that its batch was dropped. */
function numberAt(source: Source, key: string): number | undefined {
  try {
    const value = source.getSync(key)
    const text = value === undefined ? '0' : unseal(key, value)
    return text === undefined ? undefined : Number(text)
  } catch (error) {
    if (!isDamage(error)) throw error
    return undefined
  }
}

export function lastBatch(source: Source): number {
  return numberAt(source, LAST_BATCH) ?? 0
}

export function stamp(draft: Draft, batch: number): void {
  draft.put(slotOf(batch), String(batch))
  draft.put(LAST_BATCH, String(batch))
}

/** Marks whatever a dropped batch changed, so that it reads as damaged. Returns the last batch's number. */
export function markLosses(draft: Draft, notices: Notice[]): number {
  const lost = new Map<string, Subject>()
  let last = lastBatch(draft)
  for (const [batch, , subjects] of notices) {
    last = Math.max(last, batch)
    const survived = (numberAt(draft.level, slotOf(batch)) ?? batch) >= batch
    if (survived && lost.size === 0) continue
    for (const subject of subjects) {
      const key = keyOf(subject.length === 1 ? SPACE.plan : SPACE.document, ...subject)
      if (!survived) lost.set(key, subject)
      // A later write makes up for the loss if it replaced a document, or removed a plan.
      else if (subject.length === 2 || draft.getSync(key) === undefined) lost.delete(key)
    }
    // Stamped after all, so that the same loss is not marked again once it has been mended.
    if (!survived) stamp(draft, batch)
  }
  for (const [key, subject] of lost) {
    draft.markLost(key)
    draft.subjects.push(subject)
  }
  return last
}
