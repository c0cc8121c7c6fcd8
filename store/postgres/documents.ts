import { randomUUID } from 'node:crypto'
import type { StoredDocument } from '../store.ts'
import type { Database } from './database.ts'
import { decode, documentName } from './rows.ts'
import { CHANNEL } from './schema.ts'

interface Row {
  key: Buffer
  version: string
  value: string
}

export interface Put {
  collection: string
  key: string
  /** Encoded. Undefined deletes. */
  text: string | undefined
  expected: string | null | undefined
  notice: string
}

const SELECT = 'SELECT key, version, value FROM planchart.documents WHERE collection = $1'
const INSERT = 'INSERT INTO planchart.documents VALUES ($1, $2, $4, $5) ON CONFLICT (collection, key) DO'
const WHERE = 'WHERE collection = $1 AND key = $2'
/** No text in UTF-8 holds this byte, so it sorts after every key that has a prefix. */
const PAST_THE_END = Buffer.of(0xff)

function toDocument(collection: string, { key, version, value }: Row): StoredDocument {
  return { key: String(key), version, value: decode(documentName(collection, String(key)), value) }
}

export async function get(database: Database, collection: string, key: string): Promise<StoredDocument | undefined> {
  const [row] = await database.query<Row>(`${SELECT} AND key = $2`, [Buffer.from(collection), Buffer.from(key)])
  return row && toDocument(collection, row)
}

export async function list(database: Database, collection: string, prefix: string): Promise<StoredDocument[]> {
  const range = [Buffer.from(prefix), Buffer.concat([Buffer.from(prefix), PAST_THE_END])]
  const rows = await database.query<Row>(`${SELECT} AND key >= $2 AND key < $3 ORDER BY key`, [
    Buffer.from(collection),
    ...range,
  ])
  return rows.map((row) => toDocument(collection, row))
}

function statementOf({ text, expected }: Put, version: string): [sql: string, ...values: unknown[]] {
  if (text === undefined) {
    return [`DELETE FROM planchart.documents ${WHERE} AND version = coalesce($4, version)`, expected]
  }
  if (expected === undefined) return [`${INSERT} UPDATE SET version = $4, value = $5`, version, text]
  if (expected === null) return [`${INSERT} NOTHING`, version, text]
  return [`UPDATE planchart.documents SET version = $4, value = $5 ${WHERE} AND version = $6`, version, text, expected]
}

export async function put(database: Database, request: Put): Promise<boolean> {
  const { collection, key, text, expected, notice } = request
  if (text === undefined && expected === null) return (await get(database, collection, key)) === undefined
  const version = randomUUID()
  const [sql, ...values] = statementOf(request, version)
  const place = [Buffer.from(collection), Buffer.from(key)]

  return database.patiently(async (isRepeat) => {
    const written = await database.queryOnce(`${sql} RETURNING pg_notify('${CHANNEL}', $3)`, [
      ...place,
      notice,
      ...values,
    ])
    if (written.length > 0 || expected === undefined) return true
    if (!isRepeat) return false
    // What is in the way may be this very write, whose answer was lost.
    const [row] = await database.queryOnce<Row>(`${SELECT} AND key = $2`, place)
    return row?.version === (text === undefined ? undefined : version)
  })
}
