import type { Level } from 'level'
import type { Damage } from '../store.ts'
import { unseal } from './checksum.ts'
import { damaged, isDamage } from './failures.ts'
import { backwards, eventKey, fieldsOf, keyOf, partKeys, SPACE } from './keys.ts'
import { faultOf, headOf, loadDocument, loadEvent, loadKey, loadPlan } from './records.ts'

const PAGE = 1000
const PAGE_BYTES = 32 * 2 ** 20

export interface Findings {
  damage: Damage[]
  /** Where the next page starts, if there is one. */
  cursor: string | undefined
}

/**
 * Adds what is wrong in the page after the cursor, one report for each plan.
 * It stops there so that other calls, and other handles, get their turns during a long check.
 */
export async function verifyPage(level: Level, known: Damage[], cursor: string): Promise<Findings> {
  const damage = [...known]
  const isNew = ({ planId, message }: Damage): boolean =>
    !damage.some((other) => other.planId === planId && (planId !== null || other.message === message))
  // Keys are read as bytes, since a damaged one may not survive a trip through text.
  const range = { gt: Buffer.from(cursor, 'latin1'), keyEncoding: 'buffer', fillCache: false }
  let [count, size] = [0, 0]
  try {
    for await (const [bytes, value] of level.iterator<Buffer, string>(range)) {
      const key = bytes.toString('latin1')
      const text = unseal(key, value)
      const found = inspect(level, key, value, text)
      if (found && isNew(found)) damage.push(withRemains(level, found))
      size += value.length
      const isFull = ++count >= PAGE || size >= PAGE_BYTES
      // A damaged key may be out of order, so it cannot mark the place.
      if (isFull && text !== undefined && key > cursor) return { damage, cursor: key }
    }
  } catch (error) {
    if (!isDamage(error)) throw error
    damage.push({ planId: null, message: `Part of the database cannot be read (${(error as Error).message}).` })
  }
  return { damage, cursor: undefined }
}

function inspect(level: Level, key: string, value: string, text: string | undefined): Damage | undefined {
  const planId = planOf(key, text)
  try {
    if (key[0] === SPACE.document || key[0] === SPACE.version) {
      const [collection = '', name = ''] = fieldsOf(key)
      loadDocument(level, collection, name)
    }
    if (planId !== null) checkAgainstPlan(level, planId, key, value)
    if (text === undefined) throw damaged('The store', `its entry ${JSON.stringify(key)} ${faultOf(value)}`)
    return undefined
  } catch (error) {
    if (!isDamage(error)) throw error
    // The advice to run a check is of no use inside one.
    return { planId, message: (error as Error).message.replace(/ Run `.*$/, '') }
  }
}

function planOf(key: string, text: string | undefined): string | null {
  const [first = '', second = ''] = fieldsOf(key)
  switch (key[0]) {
    case SPACE.plan:
    case SPACE.event:
    case SPACE.parts:
      return first
    case SPACE.term:
    case SPACE.partPrefix:
    case SPACE.partSuffix:
      return second
    case SPACE.planSuffix:
      return backwards(first)
    case SPACE.key:
      return text === undefined ? null : (JSON.parse(text) as string)
    default:
      return null
  }
}

/** Every entry vouches for the ones that were written with it or before it, so none can vanish unnoticed. */
function checkAgainstPlan(level: Level, id: string, key: string, value: string): void {
  const record = loadPlan(level, id)
  if (record === undefined) throw damaged(`Plan ${id}`, 'its record is missing')
  const [, sequence, planKey, terms] = headOf(record)
  const [first = '', second] = fieldsOf(key)
  const needEvent = (number: number): unknown =>
    number > 0 && loadEvent(id, number, level.getSync(eventKey(id, number)))
  const has = (entry: string): boolean => level.getSync(entry) !== undefined
  let indexed = true
  if (key[0] === SPACE.plan) {
    needEvent(sequence)
    indexed =
      has(keyOf(SPACE.planSuffix, backwards(id))) &&
      terms.every((term) => has(keyOf(SPACE.term, term, id))) &&
      (planKey === null || loadKey(level, planKey) === id)
  } else if (key[0] === SPACE.event) {
    needEvent(Number(second) - 1)
    loadEvent(id, Number(second), value)
  } else if (key[0] === SPACE.parts) {
    indexed = (JSON.parse(unseal(key, value) ?? '[]') as string[]).every((part) => partKeys(id, part).every(has))
  } else if (key[0] === SPACE.term) {
    indexed = terms.includes(first)
  }
  if (!indexed) throw damaged(`Plan ${id}`, 'the index and its record disagree')
}

function withRemains(level: Level, { planId, message }: Damage): Damage {
  if (planId === null) return { planId, message }
  const isIntact = (key: string): boolean => {
    try {
      return unseal(key, level.getSync(key)) !== undefined
    } catch {
      return false
    }
  }
  let count = 0
  while (isIntact(eventKey(planId, count + 1))) count++
  const record = isIntact(keyOf(SPACE.plan, planId)) ? 'its record' : 'no record'
  const events = count === 0 ? 'no events from the start' : `events 1 to ${count}`
  return { planId, message: `${message} What is left: ${record}, and ${events}.` }
}
