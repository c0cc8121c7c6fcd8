import { PlanchartError } from '../machines/model/errors.ts'
import type { Owner } from './store.ts'

/**
 * The format of the journals and archives that this release writes. Every record of format 1 is also one of format 2,
 * so a migration rewrites none: it shuts out the earlier release, which would misread what is written from then on.
 */
export const FORMAT = 2

/** Refuses a migration, which would cut that process off in the middle of its work. `owner` is null if it is unreadable. */
export function olderReleaseAtWork(store: string, planId: string, owner: Owner | null): PlanchartError {
  const runner = owner ? `process ${owner.pid} on ${owner.host}` : 'a process'
  return new PlanchartError(
    'STORE_BUSY',
    `${store} must be migrated to format ${FORMAT}, but ${runner} is running plan ${planId} with an earlier release ` +
      'of Planchart. Nothing was changed. Let it finish, or pause the plan with that release, then try again.',
  )
}
