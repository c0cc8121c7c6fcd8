import { createHash } from 'node:crypto'
import type { Stats } from 'node:fs'
import { readFile, readlink } from 'node:fs/promises'
import { join, posix } from 'node:path'
import { copyEntry, entryAt, flush, inBatches, removeTree, replaceFile, unlessMissing } from '../disk.ts'
import { chmod, mkdir, readdir, rename, rm, rmdir } from '../in-place.ts'
import type { ObjectStore } from '../object-store.ts'
import { onDisk, parentsOf, type RawPath, toRaw } from '../paths.ts'
import type { Project } from '../project.ts'
import { projectGit } from '../snapshot.ts'
import type { Change } from '../trees.ts'
import { withExecutable } from '../write-extras.ts'
import { exchange } from './exchange.ts'
import { ExtrasSwap } from './extras.ts'

type Side = 'old' | 'new'
/** Before `writing`, and again after an undo, the project holds nothing of this apply. */
type Stage = 'writing' | 'done'

const EXECUTABLE = 0o100
const OTHER = { old: 'new', new: 'old' } as const

/**
 * Exchanges the project's files for the plan's, or back.
 *
 * git's own checkout deletes a file and then writes it, so a crash would leave half of one, which could not be told
 * from an edit. Here both versions of every path are first laid out in the data folder, and each file then changes
 * whole. The file that it replaces is moved away and compared, so an edit that is saved at the last moment goes back.
 */
export class Swap {
  readonly #store: ObjectStore
  readonly #project: Project
  readonly #folder: string
  readonly #draftName: string

  constructor(store: ObjectStore, project: Project, token: string) {
    this.#store = store
    this.#project = project
    this.#folder = join(store.applies, token)
    this.#draftName = `.planchart-${token}`
  }

  async stage(): Promise<Stage | undefined> {
    return (await unlessMissing(readFile(join(this.#folder, 'stage'), 'utf8'))) as Stage | undefined
  }

  /** Runs the project's filters and copies its files. The copies are only as expected if the project is, afterwards. */
  async layOut(changes: Change[], files: { before: string; after: string }): Promise<void> {
    await this.discard()
    await mkdir(this.#folder, { recursive: true })
    const extras = await ExtrasSwap.layOut(this.#store, this.#project, this.#folder, files)
    const written = changes.filter(({ status }) => status !== 'deleted')
    await this.#store.withScratch(async (scratch) => {
      const git = projectGit(this.#store, this.#project, join(scratch, 'index'))
      await git.run(['read-tree', files.after])
      const paths = written.map(({ path }) => path)
      await git.feed(['checkout-index', `--prefix=${join(this.#folder, 'new')}/`, '-z', '--stdin'], paths)
    })
    await inBatches(extras.onDisk(changes), async ({ path, status }) => {
      const [older, newer] = [this.#version('old', path), this.#version('new', path)]
      const current = status === 'added' ? undefined : await this.#fileAt(this.#project.root, path)
      if (current) await copyEntry(onDisk(this.#project.root, path), older)
      if (current?.isFile()) await flush(older)
      const next = status === 'deleted' ? undefined : await entryAt(newer)
      if (!next?.isFile()) return
      // A private file is never readable by others, even for a moment.
      const mode = extras.newMode(path) ?? (current?.isFile() ? current.mode & 0o777 : undefined)
      if (mode !== undefined) await chmod(newer, withExecutable(mode, Boolean(next.mode & EXECUTABLE)))
      await flush(newer)
    })
  }

  /** From here on, a crash leaves something to undo. */
  async begin(): Promise<void> {
    await mkdir(this.#folder, { recursive: true })
    await replaceFile(join(this.#folder, 'stage'), 'writing')
  }

  /** Gives each path one side's version if it holds the other's, and returns the paths that hold neither. */
  async turnTo(side: Side, all: Change[], afterEach?: () => void | Promise<void>): Promise<RawPath[]> {
    const { root } = this.#project
    const extras = await ExtrasSwap.read(this.#store, this.#project, this.#folder)
    const changes = extras.onDisk(all)
    const vanishes = side === 'new' ? 'deleted' : 'added'
    const folders = new Set(changes.flatMap(({ path }) => ['.', ...parentsOf(path)]))
    const inEachFolder = (work: (folder: RawPath) => Promise<void>): Promise<void> =>
      inBatches([...folders], async (folder) => {
        if (!(await isBlocked(root, `${folder}/.`))) await unlessMissing(work(folder))
      })
    await extras.open(folders)
    await inEachFolder((folder) => rm(onDisk(root, `${folder}/${this.#draftName}`)))

    const edited: RawPath[] = []
    // Removals go first, to make room where a file becomes a folder or a folder a file.
    const removalsFirst = changes.toSorted((a, b) => Number(b.status === vanishes) - Number(a.status === vanishes))
    for (const { path, status } of removalsFirst) {
      await this.#dropDisplaced(path)
      if (await this.#holds(side, path)) {
        if (status === vanishes) await this.#removeEmptyParents(path)
        continue
      }
      const untouched = await this.#holds(OTHER[side], path)
      if (untouched && (await this.#put(side, path))) await afterEach?.()
      else edited.push(path)
    }
    await extras.turnTo(side, folders)
    await inEachFolder((folder) => flush(onDisk(root, folder)))
    return edited
  }

  /** Only the fact that the apply is done is kept. */
  async finish(): Promise<void> {
    await mkdir(this.#folder, { recursive: true })
    await replaceFile(join(this.#folder, 'stage'), 'done')
    for (const side of ['old', 'new']) await removeTree(join(this.#folder, side))
  }

  async discard(): Promise<void> {
    await rm(join(this.#folder, 'stage'), { force: true })
    await removeTree(this.#folder)
  }

  #version(side: Side, path: RawPath): Buffer {
    return onDisk(join(this.#folder, side), path)
  }

  /** A file or link at this very path, and not one that is reached through a link. */
  async #fileAt(root: string, path: RawPath): Promise<Stats | undefined> {
    if (await isBlocked(root, path)) return undefined
    const stats = await entryAt(onDisk(root, path))
    return stats?.isDirectory() ? undefined : stats
  }

  /** Whether the project has this side's version of a path, there or at another place. */
  async #holds(side: Side, path: RawPath, place: RawPath = path): Promise<boolean> {
    const { root } = this.#project
    const [found, wanted] = await Promise.all([this.#fileAt(root, place), this.#fileAt(join(this.#folder, side), path)])
    if (!found || !wanted) return found === wanted
    if (found.isSymbolicLink() !== wanted.isSymbolicLink() || found.size !== wanted.size) return false
    if (found.isFile() && (found.mode ^ wanted.mode) & EXECUTABLE) return false
    const read = (file: Buffer): Promise<Buffer> => (found.isFile() ? readFile(file) : readlink(file, 'buffer'))
    return (await read(onDisk(root, place))).equals(await read(this.#version(side, path)))
  }

  /** Where a path's file waits to be compared, once another has taken its place. */
  #displaced(path: RawPath): RawPath {
    const digest = createHash('sha256').update(path).digest('hex').slice(0, 16)
    return posix.join(posix.dirname(path), `${this.#draftName}-${digest}`)
  }

  /** False if something of the user's is in the way. */
  async #put(side: Side, path: RawPath): Promise<boolean> {
    const { root } = this.#project
    const target = onDisk(root, path)
    const wanted = await this.#fileAt(join(this.#folder, side), path)
    if (await isBlocked(root, path)) return false
    if ((await entryAt(target))?.isDirectory() && !(await removeIfHollow(root, path))) return false
    const draft = wanted && onDisk(root, posix.join(posix.dirname(path), this.#draftName))
    if (draft) await copyEntry(this.#version(side, path), draft)
    if (draft && wanted.isFile()) await flush(draft)
    await this.#store.fault('apply.drafted-file')

    const displaced = this.#displaced(path)
    const isPlaced = exchange(target, onDisk(root, displaced), draft)
    if (draft) await rm(draft)
    const wasUntouched = await this.#holds(OTHER[side], path, displaced)
    // The user deleted it at the last moment.
    if (isPlaced && draft && !wasUntouched && !(await entryAt(onDisk(root, displaced)))) await rm(target)
    if (wasUntouched) await rm(onDisk(root, displaced), { force: true })
    else await this.#dropDisplaced(path)
    if (!wanted) await this.#removeEmptyParents(path)
    return isPlaced && wasUntouched
  }

  /** A displaced file goes back if its place is empty, or if it is the user's and what stands there is ours. */
  async #dropDisplaced(path: RawPath): Promise<void> {
    const { root } = this.#project
    const place = this.#displaced(path)
    const [displaced, target] = [onDisk(root, place), onDisk(root, path)]
    if ((await isBlocked(root, path)) || !(await entryAt(displaced))) return
    const isOurs = async (at: RawPath): Promise<boolean> =>
      (await this.#holds('old', path, at)) || this.#holds('new', path, at)
    const goesBack = !(await entryAt(target)) || (!(await isOurs(place)) && (await isOurs(path)))
    await (goesBack ? rename(displaced, target) : rm(displaced))
  }

  async #removeEmptyParents(path: RawPath): Promise<void> {
    const { root, subfolder } = this.#project
    if (await isBlocked(root, path)) return
    for (const parent of parentsOf(path).reverse()) {
      if (parent === toRaw(subfolder)) return
      // This fails for a folder that still holds something, which is the test.
      await rmdir(onDisk(root, parent)).catch(() => undefined)
    }
  }
}

/** Whether a file or a link stands where the path needs a folder. */
async function isBlocked(root: string, path: RawPath): Promise<boolean> {
  for (const parent of parentsOf(path)) {
    const stats = await entryAt(onDisk(root, parent))
    if (!stats?.isDirectory()) return stats !== undefined
  }
  return false
}

/** Removes a folder that holds nothing but empty folders. */
async function removeIfHollow(root: string, path: RawPath): Promise<boolean> {
  for (const entry of await readdir(onDisk(root, path), { encoding: 'latin1', withFileTypes: true })) {
    if (!entry.isDirectory() || !(await removeIfHollow(root, `${path}/${entry.name}`))) return false
  }
  await rmdir(onDisk(root, path))
  return true
}
