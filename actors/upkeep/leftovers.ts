import { join } from 'node:path'
import { decodeTime } from 'ulid'
import { isFinal } from '../../machines/model/plan.ts'
import { entryAt, namesIn, removeTree } from '../../store/git/disk.ts'
import { Repository } from '../../store/git/index.ts'
import { hasExpiredObjects } from '../../store/git/prune.ts'
import type { Entry } from '../../store/journal.ts'
import { hasMovedOn, ownsFiles } from '../plans/folder-sharing.ts'
import type { Services } from '../services.ts'
import { unusedPrompts } from './prompts.ts'
import { isDamage } from './survey.ts'

/** Something that no plan has a use for. */
export interface Leftover {
  kind:
    | 'sandbox'
    | 'log'
    | 'checkpoints'
    | 'invariant'
    | 'process note'
    | 'request'
    | 'object store'
    | 'prompt'
    | 'setup cache'
  planId: string | null
  /** A path, or a name in the store. */
  where: string
}

export interface Removable extends Leftover {
  remove: () => Promise<unknown>
}

/** A sender waits for seconds, so after this long it has died. */
const REQUEST_LIFE_MS = 60 * 60_000
const STORE_NAME = /^[0-9a-f]{20}$/
const PLAN_ID = /^[0-7][0-9A-HJKMNP-TV-Z]{25}$/

/** `gone` if the store has no such plan. One that cannot be read, or may be another store's, keeps all that it has. */
type Lookup = (planId: string) => Promise<Entry | 'gone' | 'unknown'>

export interface Search {
  /** The plans that this run of `gc` removes, each with its action. */
  going?: Map<string, string | null>
  /** Told of each plan that has files here, and that this store has never had. */
  onForeign?: (planId: string) => void
  /** Also the entries of `setup.cache`, which may be cleared and are no fault. */
  withCache?: boolean
}

/**
 * A plan is journaled before anything is made for it, and each thing here is seen before its plan is looked up.
 * So what a new plan has just made is never among them.
 */
export async function* findLeftovers(
  services: Services,
  { going, onForeign, withCache }: Search = {},
): AsyncGenerator<Removable> {
  const lookUp: Lookup = async (planId) => {
    try {
      return (await services.journal.find(planId)) ?? 'gone'
    } catch (error) {
      if (isDamage(error)) return 'unknown'
      throw error
    }
  }
  const ownerOfFiles: Lookup = async (planId) => {
    const plan = await lookUp(planId)
    if (plan !== 'gone') return (await hasMovedOn(services, planId)) ? 'unknown' : plan
    if (await ownsFiles(services, planId)) return plan
    onForeign?.(planId)
    return 'unknown'
  }
  yield* folders(services, ownerOfFiles)
  yield* checkpoints(services, ownerOfFiles)
  yield* documents(services, lookUp)
  yield* unusedPrompts(services, going ?? new Map())
  if (!withCache) return
  const { listEntries, removeEntry } = await import('../../store/setup-cache/entries.ts')
  for (const where of await listEntries(services.dataDir))
    yield { kind: 'setup cache', planId: null, where, remove: () => removeEntry(where) }
}

interface Place {
  kind: Leftover['kind']
  folder: string
  /** What follows the plan's id in a name. */
  suffix: RegExp
  /** What Planchart puts in such a folder. Null where it is a file. */
  holds: RegExp | null
  isDoneWith: (entry: Entry) => boolean
}

const PLACES: Place[] = [
  {
    kind: 'sandbox',
    folder: 'sandboxes',
    suffix: /^$/,
    holds: /^(\d+|strategy)$/,
    isDoneWith: ({ owner, body }) => !owner && isFinal(body) && !body.writing,
  },
  { kind: 'log', folder: 'logs', suffix: /^$/, holds: /^log\.ndjson/, isDoneWith: () => false },
  {
    kind: 'process note',
    folder: 'run/groups',
    suffix: /^\.\d+$/,
    holds: null,
    // While a plan names an owner, its notes are how that owner's processes will be found.
    isDoneWith: ({ owner, body }) => !owner && body.state !== 'processing',
  },
]

/** The data folder may be one that the user keeps other things in, also under names like ours. */
async function looksOurs(path: string, { holds }: Place): Promise<boolean> {
  const stats = await entryAt(path)
  if (holds === null) return stats?.isFile() === true
  if (!stats?.isDirectory()) return false
  const names = await namesIn(path)
  return names.length === 0 || names.some((name) => holds.test(name))
}

async function* folders({ dataDir }: Services, lookUp: Lookup): AsyncGenerator<Removable> {
  for (const place of PLACES) {
    for (const name of await namesIn(join(dataDir, place.folder))) {
      const [planId, where] = [name.slice(0, 26), join(dataDir, place.folder, name)]
      if (!PLAN_ID.test(planId) || !place.suffix.test(name.slice(26)) || !(await looksOurs(where, place))) continue
      const plan = await lookUp(planId)
      if (plan === 'unknown' || (plan !== 'gone' && !place.isDoneWith(plan))) continue
      yield { kind: place.kind, planId, where, remove: () => removeTree(where) }
    }
  }
}

/** Each object store, as a function that gives one plan's view of it. */
async function* objectStores({ dataDir, maxFileBytes }: Services): AsyncGenerator<(planId: string) => Repository> {
  for (const id of (await namesIn(join(dataDir, 'repositories'))).filter((name) => STORE_NAME.test(name))) {
    const viewOf = (planId: string): Repository =>
      new Repository({ dataDir, id, planId, env: process.env, maxFileBytes })
    if (await viewOf('').store.exists()) yield viewOf
  }
}

/** The object stores in which an earlier `gc` had to spare what can now be freed. */
export async function* storesToPrune(services: Services): AsyncGenerator<Repository> {
  for await (const viewOf of objectStores(services)) if (await hasExpiredObjects(viewOf('').store)) yield viewOf('')
}

async function* checkpoints(services: Services, lookUp: Lookup): AsyncGenerator<Removable> {
  for await (const viewOf of objectStores(services)) {
    const { store } = viewOf('')
    const refs = await store.git.lines(['for-each-ref', '--format=%(refname)'], { allow: [128] })
    const named = refs.map((ref) => /^refs\/plans\/([^/]+)/.exec(ref)?.[1] ?? '')
    const gone: string[] = []
    for (const planId of new Set(named))
      if (PLAN_ID.test(planId) && (await lookUp(planId)) === 'gone') gone.push(planId)

    const where = store.path
    for (const planId of gone) {
      const repository = viewOf(planId)
      const remove = async (): Promise<void> => {
        await repository.forget()
        if (planId === gone.at(-1)) await repository.prune()
      }
      yield { kind: 'checkpoints', planId, where, remove }
    }
    if (refs.length + gone.length === 0)
      yield { kind: 'object store', planId: null, where, remove: () => viewOf('').prune() }
  }
}

async function* documents({ store, catalog, clock }: Services, lookUp: Lookup): AsyncGenerator<Removable> {
  for (const invariant of await catalog.invariants.list()) {
    const { scope, target: planId, id: where } = invariant
    if (scope !== 'plan' || planId === null || (await lookUp(planId)) !== 'gone') continue
    yield { kind: 'invariant', planId, where, remove: () => catalog.invariants.delete(invariant) }
  }
  for (const { key, version } of await store.listDocuments('request')) {
    if (clock.now() - decodeTime(key.slice(key.lastIndexOf(' ') + 1)) < REQUEST_LIFE_MS) continue
    const remove = (): Promise<boolean> => store.putDocument('request', key, undefined, version)
    yield { kind: 'request', planId: null, where: key, remove }
  }
}
