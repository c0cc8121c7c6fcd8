import { rm } from 'node:fs/promises'
import { join } from 'node:path'
import { entryAt, namesIn } from '../../store/git/disk.ts'
import { termsOf } from '../../store/journal.ts'
import { ownsFiles } from '../plans/folder-sharing.ts'
import type { Services } from '../services.ts'
import type { Removable } from './leftovers.ts'

const FILE = /^([0-9a-hjkmnp-tv-z]{26})\.yaml$/
/** `run --prompt` writes the file before it makes the plan, so a younger one may be about to have one. */
const GRACE_MS = 60 * 60_000

/** The id in the name of an action that `run --prompt` made. */
export function promptIdOf(action: string | null): string | undefined {
  return /^prompt\/(\w{26})$/.exec(action ?? '')?.[1]
}

/** The files of `run --prompt`, with their actions, that no plan uses once those in `going` have gone. */
export async function* unusedPrompts(services: Services, going: Map<string, string | null>): AsyncGenerator<Removable> {
  const { dataDir, store, catalog, clock } = services
  const lastUsers = new Map([...going].map(([planId, action]) => [action, planId]))
  for (const name of await namesIn(join(dataDir, 'prompts'))) {
    const id = FILE.exec(name)?.[1]
    const where = join(dataDir, 'prompts', name)
    const stats = id && (await entryAt(where))
    if (!stats || !stats.isFile()) continue
    const action = `prompt/${id}`
    const planId = lastUsers.get(action) ?? null
    if (planId === null && clock.now() - stats.mtimeMs < GRACE_MS) continue
    const { plans, damaged } = await store.list({ terms: termsOf({ action }), limit: going.size + 1 })
    if (damaged.length > 0 || plans.some((plan) => !going.has(plan.id))) continue
    const isRegistered = (await catalog.actions.find(action))?.file === where
    if (!isRegistered && !(await ownsFiles(services, id))) continue
    const remove = async (): Promise<void> => {
      if (isRegistered) await store.putDocument('action', action, undefined)
      await rm(where, { force: true })
    }
    yield { kind: 'prompt', planId, where, remove }
  }
}
