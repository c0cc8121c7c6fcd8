import { join } from 'node:path'
import { decodeTime, isValid } from 'ulid'
import { isFinal } from '../../machines/plan.ts'
import { namesIn, removeTree } from '../../store/git/disk.ts'
import { Repository } from '../../store/git/index.ts'
import type { Entry } from '../../store/journal.ts'
import type { Services } from '../services.ts'
import { isDamage } from './survey.ts'

/** Something that no plan has a use for. */
export interface Leftover {
  kind: 'sandbox' | 'log' | 'checkpoints' | 'invariant' | 'process note' | 'request' | 'object store'
  planId: string | null
  /** A path, or a name in the store. */
  where: string
}

export interface Removable extends Leftover {
  remove: () => Promise<unknown>
}

/** A sender waits for seconds, so after this long it has died. */
const REQUEST_LIFE_MS = 60 * 60_000
const STORE_NAME = /^[0-9a-f]+$/

/** `gone` if the store has no such plan. A plan that cannot be read keeps all that it has. */
type Lookup = (planId: string) => Promise<Entry | 'gone' | 'unreadable'>

/**
 * A plan is journaled before anything is made for it, and each thing here is seen before its plan is looked up.
 * So what a new plan has just made is never among them.
 */
export async function* findLeftovers(services: Services): AsyncGenerator<Removable> {
  const lookUp: Lookup = async (planId) => {
    try {
      return (await services.journal.find(planId)) ?? 'gone'
    } catch (error) {
      if (isDamage(error)) return 'unreadable'
      throw error
    }
  }
  yield* folders(services, lookUp)
  yield* checkpoints(services, lookUp)
  yield* documents(services, lookUp)
}

const PLACES: [kind: Leftover['kind'], folder: string, isDoneWith: (entry: Entry) => boolean][] = [
  ['sandbox', 'sandboxes', ({ owner, body }) => !owner && isFinal(body) && !body.writing],
  ['log', 'logs', () => false],
  // While a plan names an owner, its notes are how that owner's processes will be found.
  ['process note', 'run/groups', ({ owner, body }) => !owner && body.state !== 'processing'],
]

async function* folders({ dataDir }: Services, lookUp: Lookup): AsyncGenerator<Removable> {
  for (const [kind, folder, isDoneWith] of PLACES) {
    for (const name of await namesIn(join(dataDir, folder))) {
      const planId = name.replace(/\.\d+$/, '')
      // The data folder may be one that the user keeps other things in.
      if (!isValid(planId)) continue
      const plan = await lookUp(planId)
      if (plan === 'unreadable' || (plan !== 'gone' && !isDoneWith(plan))) continue
      const where = join(dataDir, folder, name)
      yield { kind, planId, where, remove: () => removeTree(where) }
    }
  }
}

async function* checkpoints({ dataDir, maxFileBytes }: Services, lookUp: Lookup): AsyncGenerator<Removable> {
  for (const id of (await namesIn(join(dataDir, 'repositories'))).filter((name) => STORE_NAME.test(name))) {
    const viewOf = (planId: string): Repository =>
      new Repository({ dataDir, id, planId, env: process.env, maxFileBytes })
    const { store } = viewOf('')
    if (!(await store.exists())) continue
    const refs = await store.git.lines(['for-each-ref', '--format=%(refname:lstrip=2)', 'refs/plans'], { allow: [128] })
    const holders = new Set(refs.map((ref) => ref.replace(/\/.*/, '')))
    const gone: string[] = []
    for (const planId of holders) if ((await lookUp(planId)) === 'gone') gone.push(planId)

    const where = store.path
    for (const planId of gone) {
      const repository = viewOf(planId)
      const remove = async (): Promise<void> => {
        await repository.forget()
        if (planId === gone.at(-1)) await repository.prune()
      }
      yield { kind: 'checkpoints', planId, where, remove }
    }
    if (holders.size === 0) yield { kind: 'object store', planId: null, where, remove: () => viewOf('').prune() }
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
