import type { StoredDocument, StoredPlan } from '../store.ts'
import { LOST, unseal } from './checksum.ts'
import type { Source } from './draft.ts'
import { damaged } from './failures.ts'
import { backwards, eventKey, keyOf, SPACE } from './keys.ts'

// A record is two lines: what the store needs to know, then the caller's JSON, which only the caller's thread parses.

/** What the store needs to know of a plan. */
export type Head = [revision: number, sequence: number, key: string | null, terms: string[]]

export function encodePlan({ revision, sequence, key, terms, owner, body }: StoredPlan): string {
  return `${JSON.stringify([revision, sequence, key, terms])}\n${JSON.stringify({ owner, body })}`
}

export function headOf(record: string): Head {
  return JSON.parse(record.slice(0, record.indexOf('\n'))) as Head
}

export function decodePlan(id: string, record: string): StoredPlan {
  const [revision, sequence, key, terms] = headOf(record)
  const { owner, body } = JSON.parse(record.slice(record.indexOf('\n'))) as StoredPlan
  return { id, revision, sequence, owner, terms, key, body }
}

export function decodeDocument(key: string, record: string): StoredDocument {
  return { key, version: versionOf(record), value: JSON.parse(record.slice(record.indexOf('\n'))) }
}

export function versionOf(record: string): string {
  return record.slice(0, record.indexOf('\n'))
}

/** What is wrong with a value that could not be unsealed. */
export function faultOf(value: string | undefined): string {
  if (value === undefined) return 'is missing'
  return value === LOST ? 'lost a write that was on disk' : 'fails its checksum'
}

export function loadPlan(source: Source, id: string): string | undefined {
  const key = keyOf(SPACE.plan, id)
  const value = source.getSync(key)
  if (value === undefined && source.getSync(keyOf(SPACE.planSuffix, backwards(id))) === undefined) return undefined
  const record = unseal(key, value)
  if (record === undefined) throw damaged(`Plan ${id}`, `its record ${faultOf(value)}`)
  // When the newest record cannot be found, LevelDB answers with an earlier one.
  if (source.getSync(eventKey(id, headOf(record)[1] + 1)) !== undefined) {
    throw damaged(`Plan ${id}`, 'its record is older than its events')
  }
  return record
}

export function loadEvent(id: string, sequence: number, value: string | undefined): string {
  const text = unseal(eventKey(id, sequence), value)
  if (text === undefined) throw damaged(`Plan ${id}`, `event ${sequence} ${faultOf(value)}`)
  return text
}

export function loadKey(source: Source, planKey: string): string | undefined {
  const key = keyOf(SPACE.key, planKey)
  const value = source.getSync(key)
  if (value === undefined) return undefined
  const text = unseal(key, value)
  if (text === undefined) throw damaged(`The entry for key ${JSON.stringify(planKey)}`, `it ${faultOf(value)}`)
  return JSON.parse(text) as string
}

export function loadDocument(source: Source, collection: string, name: string): string | undefined {
  const [key, twin] = [keyOf(SPACE.document, collection, name), keyOf(SPACE.version, collection, name)]
  const [value, version] = [source.getSync(key), source.getSync(twin)]
  if (value === undefined && version === undefined) return undefined
  const record = unseal(key, value)
  if (record !== undefined && versionOf(record) === unseal(twin, version)) return record
  const fault = record === undefined ? faultOf(value) : 'does not have the version that was last written'
  throw damaged(`${JSON.stringify(name)} in ${collection}`, `it ${fault}`)
}
