import type { Level } from 'level'
import type { Damage, ListQuery } from '../store.ts'
import { unseal } from './checksum.ts'
import { damaged, isDamage } from './failures.ts'
import { backwards, eventKey, fieldsOf, keyOf, type Range, SPACE, startingWith } from './keys.ts'
import { faultOf, headOf, loadDocument, loadEvent, loadPlan } from './records.ts'

const PAGE = 128

export async function events(
  level: Level,
  id: string,
  after: number,
  limit: number,
  maxBytes = Infinity,
): Promise<string[]> {
  const record = loadPlan(level, id)
  const first = Math.max(0, after) + 1
  const length = record === undefined ? 0 : Math.min(limit, headOf(record)[1] - first + 1)
  const keys = Array.from({ length }, (_, index) => eventKey(id, first + index))
  const values = (await scan(level, keys, maxBytes).catch(() => undefined)) ?? lookUp(level, keys, maxBytes)
  return values.map((value, index) => loadEvent(id, first + index, value))
}

/**
 * For keys that follow each other. A hundred lookups would have LevelDB compact a whole level, which a scan does not.
 * But a scan also meets its neighbours' damage, so one that goes wrong is not believed, and gives undefined.
 */
async function scan(level: Level, keys: string[], maxBytes: number): Promise<string[] | undefined> {
  const [gte, lte] = [keys[0], keys.at(-1)]
  if (gte === undefined || lte === undefined) return []
  const values: string[] = []
  let bytes = 0
  for await (const [key, value] of level.iterator({ gte, lte })) {
    if (key !== keys[values.length]) return undefined
    bytes += value.length
    if (values.push(value) === keys.length || bytes >= maxBytes) return values
  }
  return undefined
}

function lookUp(level: Level, keys: string[], maxBytes: number): (string | undefined)[] {
  const values: (string | undefined)[] = []
  let bytes = 0
  for (const key of keys) {
    values.push(level.getSync(key))
    bytes += values.at(-1)?.length ?? 0
    if (bytes >= maxBytes) break
  }
  return values
}

export async function list(
  level: Level,
  query: ListQuery,
): Promise<{ records: [id: string, record: string][]; damaged: Damage[] }> {
  const records: [string, string][] = []
  const damage: Damage[] = []
  for (const id of await matchingIds(level, query)) {
    try {
      const record = loadPlan(level, id)
      if (record === undefined || !query.terms.every((term) => headOf(record)[3].includes(term))) {
        throw damaged(`Plan ${id}`, 'the index and its record disagree')
      }
      records.push([id, record])
    } catch (error) {
      if (!isDamage(error)) throw error
      damage.push({ planId: id, message: (error as Error).message })
    }
  }
  return { records, damaged: damage }
}

/**
 * The terms take turns to supply the next page of candidates. A page of the rarest term passes over the most plans,
 * so that term bounds the work, and nobody has to know which one it is.
 */
async function matchingIds(level: Level, { terms, before, limit }: ListQuery): Promise<string[]> {
  const ids: string[] = []
  for (let turn = 0, cursor = before; ids.length < limit; turn++) {
    const term = terms[turn % terms.length]
    const rangeAt = (id: string): Range =>
      term === undefined ? startingWith(SPACE.plan, id) : startingWith(SPACE.term, term, id)
    const { gte, lt } = rangeAt('')
    const size = terms.length > 1 ? PAGE : Math.min(PAGE, limit - ids.length)
    const range = { gte, lt: cursor === undefined ? lt : rangeAt(cursor).gte }
    const keys = await level.keys({ ...range, reverse: true, limit: size }).all()
    for (const key of keys) {
      const id = fieldsOf(key).at(-1) ?? ''
      if (terms.every((other) => other === term || level.getSync(keyOf(SPACE.term, other, id)) !== undefined)) {
        ids.push(id)
      }
      cursor = id
    }
    if (keys.length < size) break
  }
  return ids.slice(0, limit)
}

export async function findIds(
  level: Level,
  kind: 'plan' | 'part',
  fragment: string,
  limit: number,
): Promise<{ id: string; planId: string }[]> {
  const found = new Map<string, { id: string; planId: string }>()
  const searches = [
    [kind === 'plan' ? SPACE.plan : SPACE.partPrefix, String],
    [kind === 'plan' ? SPACE.planSuffix : SPACE.partSuffix, backwards],
  ] as const
  for (const [space, orient] of searches) {
    for (const [key, value] of await level.iterator({ ...startingWith(space, orient(fragment)), limit }).all()) {
      const [field = '', owner] = fieldsOf(key)
      const id = orient(field)
      // A damaged plan must still be found, so that it can be looked at and removed.
      if (kind === 'part' && unseal(key, value) === undefined)
        throw damaged(`The entry for ${id}`, `it ${faultOf(value)}`)
      found.set(JSON.stringify([id, owner]), { id, planId: owner ?? id })
    }
  }
  return [...found.values()].slice(0, limit)
}

export async function listDocuments(
  level: Level,
  collection: string,
  prefix: string,
): Promise<[key: string, record: string][]> {
  const names = new Set<string>()
  for (const space of [SPACE.document, SPACE.version]) {
    for (const key of await level.keys(startingWith(space, collection, prefix)).all()) names.add(fieldsOf(key)[1] ?? '')
  }
  return [...names].map((name) => {
    const record = loadDocument(level, collection, name)
    if (record === undefined) throw damaged(`The collection ${collection}`, 'it lists a document that is not there')
    return [name, record]
  })
}
