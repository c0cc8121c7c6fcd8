import { randomUUID } from 'node:crypto'
import { PlanchartError } from '../../machines/model/errors.ts'
import { unseal } from './checksum.ts'
import type { Draft } from './draft.ts'
import { isDamage } from './failures.ts'
import { backwards, eventKey, fieldsOf, keyOf, ordinal, partKeys, SPACE, startingWith } from './keys.ts'
import { type Head, headOf, loadDocument, loadKey, loadPlan, versionOf } from './records.ts'

// Each of these does all that can fail before it touches the draft, which other calls share.

const NO_PLAN: Head = [0, 0, null, []]
const KEPT_HEADS = 4096

/** `events` are numbered up to the record's sequence. */
export function append(draft: Draft, id: string, record: string, events: string[], parts: string[]): boolean {
  const head = headOf(record)
  const [revision, sequence, key, terms] = head
  const stored = currentHead(draft, id)
  const [oldRevision, oldSequence, oldKey, oldTerms] = stored ?? NO_PLAN
  if (revision !== oldRevision + 1) return false
  if (sequence !== oldSequence + events.length) {
    const fault = `has ${oldSequence} events, so ${events.length} more cannot end at ${sequence}`
    throw new PlanchartError('INVALID_INPUT', `Plan ${id} ${fault}. Nothing was written.`)
  }
  if (stored === undefined) {
    if (key !== null && loadKey(draft, key) !== undefined) return false
    if (key !== null) draft.put(keyOf(SPACE.key, key), JSON.stringify(id))
    draft.put(keyOf(SPACE.planSuffix, backwards(id)))
  } else if (key !== oldKey) {
    throw new PlanchartError('INVALID_INPUT', `The key of plan ${id} cannot change. Nothing was written.`)
  }
  draft.put(keyOf(SPACE.plan, id), record)
  for (const [index, event] of events.entries()) draft.put(eventKey(id, oldSequence + 1 + index), event)
  for (const term of oldTerms) if (!terms.includes(term)) draft.delete(keyOf(SPACE.term, term, id))
  for (const term of terms) if (!oldTerms.includes(term)) draft.put(keyOf(SPACE.term, term, id))
  if (parts.length > 0) draft.put(keyOf(SPACE.parts, id, ordinal(revision)), JSON.stringify(parts))
  for (const part of parts) for (const entry of partKeys(id, part)) draft.put(entry)
  draft.subjects.push([id])
  if (draft.heads.size >= KEPT_HEADS) draft.heads.clear()
  draft.heads.set(id, head)
  return true
}

export function currentHead(draft: Draft, id: string): Head | undefined {
  const known = draft.heads.get(id)
  if (known) return known
  const record = loadPlan(draft, id)
  return record === undefined ? undefined : headOf(record)
}

export function putDocument(
  draft: Draft,
  collection: string,
  key: string,
  json: string | undefined,
  expected: string | null | undefined,
): boolean {
  if (expected !== undefined) {
    const stored = loadDocument(draft, collection, key)
    if (expected !== (stored === undefined ? null : versionOf(stored))) return false
  }
  const [entry, twin] = [keyOf(SPACE.document, collection, key), keyOf(SPACE.version, collection, key)]
  if (json === undefined) {
    draft.delete(entry)
    draft.delete(twin)
  } else {
    const version = randomUUID()
    draft.put(entry, `${version}\n${json}`)
    draft.put(twin, version)
  }
  draft.subjects.push([collection, key])
  return true
}

/** It reads ranges, which a draft does not overlay, so it needs a draft of its own. */
export async function remove(draft: Draft, id: string): Promise<void> {
  const keys = [
    ...((await indexedFromRecord(draft, id)) ?? (await indexedBySearch(draft, id))),
    ...(await draft.level.keys(startingWith(SPACE.event, id, '')).all()),
    ...(await draft.level.keys(startingWith(SPACE.parts, id, '')).all()),
    keyOf(SPACE.plan, id),
    keyOf(SPACE.planSuffix, backwards(id)),
  ]
  for (const key of keys) draft.delete(key)
  draft.heads.delete(id)
  draft.subjects.push([id])
}

/** The plan's index entries, or undefined if damage keeps the plan from saying what they are. */
async function indexedFromRecord(draft: Draft, id: string): Promise<string[] | undefined> {
  let record: string | undefined
  try {
    record = loadPlan(draft, id)
  } catch (error) {
    if (!isDamage(error)) throw error
  }
  if (record === undefined) return undefined
  const [, , planKey, terms] = headOf(record)
  const keys = terms.map((term) => keyOf(SPACE.term, term, id))
  if (planKey !== null) keys.push(keyOf(SPACE.key, planKey))
  for (const [key, value] of await draft.level.iterator(startingWith(SPACE.parts, id, '')).all()) {
    const parts = unseal(key, value)
    if (parts === undefined) return undefined
    for (const part of JSON.parse(parts) as string[]) keys.push(...partKeys(id, part))
  }
  return keys
}

async function indexedBySearch(draft: Draft, id: string): Promise<string[]> {
  const keys: string[] = []
  for (const space of [SPACE.term, SPACE.partPrefix, SPACE.partSuffix, SPACE.key]) {
    for await (const [key, value] of draft.level.iterator(startingWith(space))) {
      if (space === SPACE.key ? value.endsWith(JSON.stringify(id)) : fieldsOf(key)[1] === id) keys.push(key)
    }
  }
  return keys
}
