import { PlanchartError } from '../../machines/model/errors.ts'
import type { Damage, StoredPlan } from '../store.ts'
import type { Database } from './database.ts'
import { events, list } from './plans.ts'
import { documentName, faultOf, isIntact } from './rows.ts'

const PAGE = 256
const PAGE_BYTES = 4 * 2 ** 20

async function checkEvents(database: Database, { id, sequence }: StoredPlan): Promise<Damage[]> {
  try {
    for (let after = 0; after < sequence; ) {
      const { length } = await events(database, id, after, PAGE, PAGE_BYTES)
      // It has been removed meanwhile.
      if (length === 0) break
      after += length
    }
    return []
  } catch (error) {
    if (!(error instanceof PlanchartError && error.code === 'STORE_DAMAGED')) throw error
    return [{ planId: id, message: error.message.replace(/ Run `.*$/, '') }]
  }
}

async function checkPlans(database: Database): Promise<Damage[]> {
  const damage: Damage[] = []
  for (let before: string | undefined; ; ) {
    const { plans, damaged } = await list(database, { terms: [], before, limit: PAGE })
    damage.push(...damaged)
    for (const plan of plans) damage.push(...(await checkEvents(database, plan)))
    before = [...plans.map(({ id }) => id), ...damaged.map(({ planId }) => String(planId))].sort()[0]
    if (before === undefined) return damage
  }
}

async function checkDocuments(database: Database): Promise<Damage[]> {
  const damage: Damage[] = []
  for (let after: Buffer[] = [Buffer.of(), Buffer.of()]; ; ) {
    const rows = await database.query<{ collection: Buffer; key: Buffer; value: string }>(
      `SELECT collection, key, value FROM planchart.documents WHERE (collection, key) > ($1, $2)
       ORDER BY collection, key LIMIT ${PAGE}`,
      after,
    )
    if (rows.length === 0) return damage
    for (const { collection, key, value } of rows) {
      const name = documentName(String(collection), String(key))
      if (!isIntact(name, value)) damage.push({ planId: null, message: faultOf(name, value) })
      after = [collection, key]
    }
  }
}

/** The server keeps its own indexes in order, so what is left to check is every checksum, and that no event is gone. */
export async function verify(database: Database): Promise<Damage[]> {
  return [...(await checkPlans(database)), ...(await checkDocuments(database))]
}
