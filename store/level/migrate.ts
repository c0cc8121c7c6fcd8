import { dirname } from 'node:path'
import type { Level } from 'level'
import { olderReleaseAtWork } from '../format.ts'
import type { StoredPlan } from '../store.ts'
import { isDamage } from './failures.ts'
import type { Folders } from './folders.ts'
import { writeFormat } from './format.ts'
import { isPresent } from './presence.ts'
import { list } from './reads.ts'
import { decodePlan } from './records.ts'

/** Format 1 lists every plan that has an owner under this term. */
const OWNED = 'in-hand'

/**
 * Call it with the database open, so that no plan can be taken up meanwhile. The earlier release reads the format
 * each time it gets the database, so its next call fails. The one write is a rename, which a kill cannot leave half done.
 */
export async function migrate(level: Level, folders: Folders): Promise<void> {
  for (const { id, owner } of await ownedPlans(level)) {
    if (owner && (await isPresent(folders.handles, owner))) {
      throw olderReleaseAtWork(`The store in ${dirname(folders.journal)}`, id, owner)
    }
  }
  writeFormat(folders.journal)
}

/** Damage does not hold a migration up, or `doctor` and `export` could never reach what is left. */
async function ownedPlans(level: Level): Promise<StoredPlan[]> {
  try {
    const { records } = await list(level, { terms: [OWNED], limit: Infinity })
    return records.map(([id, record]) => decodePlan(id, record))
  } catch (error) {
    if (!isDamage(error)) throw error
    return []
  }
}
