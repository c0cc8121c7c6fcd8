import { randomUUID } from 'node:crypto'
import { join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { WorkError } from '../../../machines/model/errors.ts'
import type { RemoteBranch } from '../../../machines/model/files.ts'
import { entryAt, linesOf } from '../disk.ts'
import type { Env } from '../environment.ts'
import type { ObjectStore } from '../object-store.ts'
import { Connection, Rejected } from './connection.ts'

export interface RemoteOptions extends RemoteBranch {
  /** Gives `url` with its credentials, if it has any. */
  address: () => Promise<string>
}

/** Where a branch and the plan's fence are on the remote. Both commits are in the store. */
export interface Tips {
  tip: string | null
  fence: string | null
}

const SHA256_LENGTH = 64
/** A step whose checkpoint cannot be pushed has to run again, so a short outage is waited out. */
const PUSH_DELAYS_MS = [200, 1000]
const REFUSED_CHECKPOINT = {
  hint: 'The remote refuses this checkpoint. Change the step so that it makes nothing that the remote forbids, and reload; or let the remote take refs/planchart/*.',
  remedy: { move: 'retry', reload: true },
} as const

/** Moves one plan's commits between the object store and a remote. */
export class Remote {
  readonly url: string
  readonly branch: string
  /** The prefix of this plan's refs on the remote. */
  readonly refs: string
  readonly #store: ObjectStore
  readonly #address: () => Promise<string>
  readonly #env: Env
  /** The refs that we have pushed, by commit. A child commit moves its parent's on, so a long plan has few. */
  readonly #lines = new Map<string, string>()

  constructor(store: ObjectStore, { url, branch, address }: RemoteOptions, env: Env) {
    this.url = url
    this.branch = branch
    this.refs = `refs/planchart/${store.planId}`
    this.#store = store
    this.#address = address
    this.#env = env
  }

  /** Makes the store first, if this data folder has none. */
  async connect(): Promise<Connection> {
    const store = this.#store
    const address = await this.#address()
    if (!(await store.exists())) {
      await store.exclusively(async () => {
        const [id] = (await new Connection(store.anywhere, address, this.#env).list('refs/heads/*')).values()
        await store.create(id?.length === SHA256_LENGTH ? 'sha256' : 'sha1')
      })
    }
    return new Connection(store.git, address, this.#env)
  }

  /** Fetches those that the plan does not hold here yet. Having them all costs no process. */
  async obtain(commits: string[]): Promise<void> {
    if ((await this.#lacking(commits)).length === 0) return
    const connection = await this.connect()
    await this.#store.exclusively(async () => {
      const lacking = await this.#lacking(commits)
      if (lacking.length === 0) return
      await connection.fetch(lacking).catch(async (error: WorkError) => {
        // A server that speaks only git's older protocol hands out nothing but refs.
        if (!error.output?.includes('unadvertised object')) throw error
        await connection.fetch([`refs/planchart/*:${this.#store.refs}/seen/${randomUUID()}/*`])
      })
      await this.#store.keep(lacking)
    })
  }

  /** Puts commits under this plan's refs on the remote. `parent` is an ancestor of the first. */
  async share(commits: string[], parent = ''): Promise<void> {
    const fresh = [...new Set(commits)].filter((commit) => !this.#lines.has(commit))
    if (fresh.length === 0) return
    const tips = fresh.length > 1 ? await this.#store.git.lines(['merge-base', '--independent', ...fresh]) : fresh
    const moved = this.#lines.get(parent)
    // A push that seems to fail may have landed, and then the ref is no longer at the parent.
    this.#lines.delete(parent)
    const lines = tips.map((commit) => {
      const ref = (commit === commits[0] && moved) || `${this.refs}/checkpoints/${randomUUID()}`
      return { commit, ref }
    })
    await this.#pushPatiently(lines.map(({ commit, ref }) => `${commit}:${ref}`))
    for (const { commit, ref } of lines) this.#lines.set(commit, ref)
  }

  /** Fetches a branch and the fence. They are named by patterns, so that one that is missing is no error. */
  async look(branch = this.branch): Promise<Tips> {
    const store = this.#store
    const connection = await this.connect()
    return store.exclusively(async () => {
      const seen = `${store.refs}/seen/${randomUUID()}`
      await connection.fetch([`refs/heads/${branch}*:${seen}/tip*`, `${this.refs}/fence*:${seen}/fence*`])
      // Refs are only packed inside `exclusively`, so these new ones are files.
      const read = async (name: string): Promise<string | null> =>
        (await linesOf(join(store.path, seen, name)))[0] ?? null
      return { tip: await read('tip'), fence: await read('fence') }
    })
  }

  /** `look`, at the project's branch, which has to be there. */
  async head(): Promise<Tips & { tip: string }> {
    const { tip, fence } = await this.look()
    if (tip !== null) return { tip, fence }
    throw new WorkError('resource', `${this.url} has no branch "${this.branch}".`, { hint: 'Push it, then retry.' })
  }

  /** Removes this plan's refs from the remote. */
  async drop(): Promise<void> {
    await (await this.connect()).push([`refs/nothing/*:${this.refs}/*`], '--prune')
  }

  async #pushPatiently(refspecs: string[], [delayMs, ...later] = PUSH_DELAYS_MS): Promise<void> {
    try {
      await (await this.connect()).push(refspecs)
    } catch (error) {
      if (error instanceof Rejected && error.category === 'resource') throw error.advised(REFUSED_CHECKPOINT)
      if (delayMs === undefined || (error as WorkError).category !== 'transient') throw error
      await sleep(delayMs)
      await this.#pushPatiently(refspecs, later)
    }
  }

  /** A ref is written after all of its objects, whereas a commit can be there without its files. */
  async #lacking(commits: string[]): Promise<string[]> {
    const { path, refs } = this.#store
    const lacking: string[] = []
    for (const commit of new Set(commits)) if (!(await entryAt(join(path, refs, 'kept', commit)))) lacking.push(commit)
    return lacking
  }
}
