import { type FSWatcher, lstatSync, watch } from 'node:fs'
import { readdir } from 'node:fs/promises'
import { join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'

/** Files count as still once a whole round has passed with no change. */
const ROUND_MS = 1000
/** Files that never come to rest, such as a log that git does not ignore, are taken as they are after this many. */
const MAX_ROUNDS = 30
/** How often to look, if the system will not watch every folder. */
const POLL_ROUNDS = 10

/**
 * Tells when the files of a working tree have changed and then been still. It costs nothing while they rest.
 * Each folder has a watcher of its own: a recursive one would, on Linux, watch every file, `node_modules` included.
 */
export class FileWatch {
  readonly #root: string
  readonly #readIgnored: () => Promise<string[]>
  /** By the folder's path from the root. */
  readonly #watchers = new Map<string, FSWatcher>()
  #ignored = new Set<string>()
  /** What has been heard of since the last round. At first that is the root, which has yet to be watched. */
  #touched = new Set([''])
  #isBlind = false
  #wake = (): void => {}

  /** `readIgnored` gives the paths that git ignores, by their topmost folders. */
  constructor(root: string, readIgnored: () => Promise<string[]>) {
    this.#root = root
    this.#readIgnored = readIgnored
  }

  /** Resolves after the next changes, or at the first call after a look at all files. Rejects with the signal. */
  async settled(signal: AbortSignal): Promise<void> {
    for (let busyRounds = 0, idleRounds = 0; busyRounds < MAX_ROUNDS; ) {
      if (busyRounds === 0 && !this.#isBlind) await this.#touch(signal)
      await sleep(ROUND_MS, undefined, { signal })
      if (await this.#takeChanges()) busyRounds++
      else if (busyRounds > 0 || (this.#isBlind && ++idleRounds >= POLL_ROUNDS)) return
    }
  }

  /** Has `settled` resolve once more, though nothing changes. */
  recheck(): void {
    this.#touched.add('')
  }

  close(): void {
    this.#unwatch('')
  }

  #touch(signal: AbortSignal): Promise<void> {
    return new Promise((resolve) => {
      this.#wake = (): void => {
        signal.removeEventListener('abort', this.#wake)
        resolve()
      }
      signal.addEventListener('abort', this.#wake)
      if (this.#touched.size > 0 || signal.aborted) this.#wake()
    })
  }

  /** Follows the folders that have come and gone, and says whether anything that a checkpoint holds was touched. */
  async #takeChanges(): Promise<boolean> {
    const touched = this.#touched
    if (touched.size === 0) return false
    this.#touched = new Set()
    const before = this.#ignored
    // git fails if a folder goes while it looks, and the next round asks again.
    const ignored = await this.#readIgnored().catch(() => [...before])
    this.#ignored = new Set(ignored.map((path) => path.replace(/\/$/, '')))
    for (const path of before) if (!this.#ignored.has(path)) touched.add(path)
    for (const path of this.#ignored) if (this.#watchers.has(path)) this.#unwatch(path)

    const changed = [...touched].filter((path) => !this.#isIgnored(path))
    for (const path of changed) {
      if (this.#watchers.has(path)) this.#unwatch(path)
      await this.#watch(path)
    }
    return changed.length > 0
  }

  #isIgnored(path: string): boolean {
    const names = path.split('/')
    return names.some((name, index) => name === '.git' || this.#ignored.has(names.slice(0, index + 1).join('/')))
  }

  async #watch(folder: string): Promise<void> {
    const where = join(this.#root, folder)
    const below = (name: string): string => (folder ? `${folder}/${name}` : name)
    try {
      if (this.#watchers.has(folder) || !lstatSync(where).isDirectory()) return
      const watcher = watch(where, (_, name) => this.#hear(name ? below(name) : folder))
      this.#watchers.set(folder, watcher.on('error', this.#hear.bind(this, folder)))
      for (const entry of await readdir(where, { withFileTypes: true })) {
        if (entry.isDirectory() && !this.#isIgnored(below(entry.name))) await this.#watch(below(entry.name))
      }
    } catch (error) {
      // Any other fault is that of one path, which has gone or cannot be read.
      if (['ENOSPC', 'EMFILE'].includes((error as NodeJS.ErrnoException).code ?? '')) this.#isBlind = true
    }
  }

  #unwatch(folder: string): void {
    for (const [path, watcher] of this.#watchers) {
      if (folder !== '' && path !== folder && !path.startsWith(`${folder}/`)) continue
      watcher.close()
      this.#watchers.delete(path)
    }
  }

  #hear(path: string): void {
    // A path that was ignored may have been replaced, but what takes its name is nearly always ignored too.
    if (this.#isIgnored(path)) return
    this.#touched.add(path)
    this.#wake()
  }
}
