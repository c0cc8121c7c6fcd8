import { randomUUID } from 'node:crypto'
import type { Append, Listing, ListQuery, StoredEvent, StoredPlan } from '../store.ts'
import type { Database } from './database.ts'
import { decode, digest, encode, eventName, faultOf, isIntact, planName, refusal } from './rows.ts'
import { CHANNEL } from './schema.ts'

type Verdict = 'written' | 'stale' | 'lapsed'

const APPEND =
  'SELECT planchart.append_2(($1, $2, $3, $4, $5, $6, $7, $8)::planchart.plans, $9, $10, $11, $12) AS verdict'

/** Encodes at once, so that the caller is free to change its objects. Gives the function that writes. */
export function prepareAppend(
  { plan, events, parts = [] }: Append,
  writer: string,
  notice: string,
): (database: Database) => Promise<Verdict> {
  const { id, revision, sequence, owner, key, terms, body } = plan
  const subject = planName(id)
  const texts = events.map((event, index) => {
    const expected = sequence - events.length + index + 1
    if (event.sequence !== expected) throw refusal(subject, `event ${event.sequence} stands where ${expected} should`)
    return encode(eventName(id, expected), event)
  })
  const record = encode(subject, { id, revision, sequence, owner, terms, key, body })
  const row = [id, revision, sequence, owner?.token, key === null ? null : digest(key), terms.map(digest)]
  const values = [...row, randomUUID(), record, texts, [...parts], writer, notice]

  return async (database) => {
    const [answer] = await database.query<{ verdict: Verdict | 'gap' | 'rekeyed' }>(APPEND, values)
    if (answer?.verdict === 'gap') throw refusal(subject, 'its events do not follow those that are stored')
    if (answer?.verdict === 'rekeyed') throw refusal(subject, 'its key cannot change')
    return answer?.verdict ?? 'stale'
  }
}

export async function read(database: Database, id: string): Promise<StoredPlan | undefined> {
  const [row] = await database.query<{ record: string }>('SELECT record FROM planchart.plans WHERE id = $1', [id])
  return row && (decode(planName(id), row.record) as StoredPlan)
}

export async function findKey(database: Database, key: string): Promise<string | undefined> {
  return (await database.query<{ id: string }>('SELECT id FROM planchart.plans WHERE key = $1', [digest(key)]))[0]?.id
}

/** Counts from the plan's own record, so that an event that has gone missing is noticed. */
export async function events(
  database: Database,
  id: string,
  after: number,
  limit: number,
  maxBytes = Number.MAX_SAFE_INTEGER,
): Promise<StoredEvent[]> {
  // The server knows a value's length without reading it, so those past the budget cost nothing.
  const rows = await database.query<{ place: number; event: string | null }>(
    `SELECT place, event FROM (
       SELECT place, event,
         sum(octet_length(event)) OVER (ORDER BY place ROWS UNBOUNDED PRECEDING EXCLUDE CURRENT ROW) AS earlier
       FROM (
         SELECT place, (SELECT event FROM planchart.events WHERE plan_id = $1 AND sequence = place)
         FROM planchart.plans, generate_series($2::integer + 1, least(sequence, $2 + $3::numeric)::integer) AS place
         WHERE id = $1
       ) AS wanted
     ) AS sized WHERE earlier IS NULL OR earlier < $4::numeric ORDER BY place`,
    [id, Math.min(Math.max(0, after), 2 ** 31 - 2), limit, maxBytes],
  )
  return rows.map(({ place, event }) => decode(eventName(id, place), event) as StoredEvent)
}

export async function list(database: Database, { terms, before, limit }: ListQuery): Promise<Listing> {
  const joins = terms.map((_, n) => `JOIN planchart.terms t${n} ON t${n}.plan_id = id AND t${n}.term = $${n + 3}`)
  const rows = await database.query<{ id: string; record: string }>(
    `SELECT id, record FROM planchart.plans ${joins.join(' ')}
     WHERE $1::text IS NULL OR ${terms.length > 0 ? 't0.plan_id' : 'id'} < $1 ORDER BY id DESC LIMIT $2`,
    [before, limit, ...terms.map(digest)],
  )
  const listing: Listing = { plans: [], damaged: [] }
  for (const { id, record } of rows) {
    if (isIntact(planName(id), record)) listing.plans.push(decode(planName(id), record) as StoredPlan)
    else listing.damaged.push({ planId: id, message: faultOf(planName(id), record) })
  }
  return listing
}

export function findIds(
  database: Database,
  kind: 'plan' | 'part',
  fragment: string,
  limit: number,
): Promise<{ id: string; planId: string }[]> {
  const select = `SELECT id, ${kind === 'plan' ? 'id' : 'plan_id'} AS "planId" FROM planchart.${kind}s`
  return database.query(
    `(${select} WHERE id >= $1 AND id < $1 || '~' ORDER BY id LIMIT $2) UNION
     (${select} WHERE reverse(id) >= reverse($1) AND reverse(id) < reverse($1) || '~' ORDER BY reverse(id) LIMIT $2)
     LIMIT $2`,
    [fragment, limit],
  )
}

export async function remove(database: Database, id: string, notice: string): Promise<void> {
  await database.query(`DELETE FROM planchart.plans WHERE id = $1 RETURNING pg_notify('${CHANNEL}', $2)`, [id, notice])
}

/** Takes no lock that a write would wait for. Space that is not at the end of a table stays in it, for new rows. */
export async function vacuum(database: Database): Promise<void> {
  await database.queryOnce('VACUUM (SKIP_LOCKED) planchart.plans, planchart.events, planchart.documents', [])
}
