import { join } from 'node:path'
import { replaceFile, unlessMissing } from '../disk.ts'
import { type Extra, type Extras, filterExtras, readContents } from '../extras.ts'
import { readFile } from '../in-place.ts'
import type { ObjectStore } from '../object-store.ts'
import type { RawPath } from '../paths.ts'
import type { Project } from '../project.ts'
import { allowedBits } from '../snapshot.ts'
import type { Change } from '../trees.ts'
import { entryInPlace, grantAccess, writeExtras } from '../write-extras.ts'
import { overlapping } from './obstacles.ts'

type Side = 'old' | 'new'

const FILE = 'extras.json'

/** The project's empty folders and permission bits, before and after an apply. */
export class ExtrasSwap {
  readonly #store: ObjectStore
  readonly #project: Project
  readonly #sides: Record<Side, Extras>

  private constructor(store: ObjectStore, project: Project, older: Extras, newer: Extras) {
    this.#store = store
    this.#project = project
    this.#sides = { old: older, new: newer }
  }

  /** Keeps both sides in `folder`, for an undo after a crash. */
  static async layOut(
    store: ObjectStore,
    project: Project,
    folder: string,
    { before, after }: { before: string; after: string },
  ): Promise<ExtrasSwap> {
    const [older, newer] = await Promise.all([readContents(store, before), readContents(store, after)])
    if (older.extras.size + newer.extras.size > 0) {
      await replaceFile(join(folder, FILE), JSON.stringify([[...older.extras], [...newer.extras]]))
    }
    return new ExtrasSwap(store, project, older.extras, newer.extras)
  }

  static async read(store: ObjectStore, project: Project, folder: string): Promise<ExtrasSwap> {
    const text = (await unlessMissing(readFile(join(folder, FILE), 'utf8'))) ?? '[]'
    const [older, newer] = JSON.parse(text) as [RawPath, Extra][][]
    return new ExtrasSwap(store, project, new Map(older), new Map(newer))
  }

  newMode(path: RawPath): number | undefined {
    const extra = this.#sides.new.get(path)
    return typeof extra === 'number' ? extra : undefined
  }

  /** A file that the plan only took out of git stays on disk, unless it is in the way of a new one. */
  onDisk(changes: Change[]): Change[] {
    const untracked = changes.filter(
      ({ path, status }) => status === 'deleted' && this.#sides.new.get(path) === 'untracked',
    )
    const added = changes.filter(({ status }) => status === 'added').map(({ path }) => path)
    const inTheWay = new Set(overlapping(untracked, added))
    const staying = new Set(untracked.filter(({ path }) => !inTheWay.has(path)))
    return changes.filter((change) => !staying.has(change))
  }

  /** Makes read-only folders writable while their files change. */
  async open(folders: ReadonlySet<RawPath>): Promise<void> {
    const { root } = this.#project
    for (const folder of [...folders].sort()) {
      const hasMode = Object.values(this.#sides).some((extras) => typeof extras.get(`${folder}/`) === 'number')
      if (hasMode && (await entryInPlace(root, folder))?.isDirectory()) await grantAccess(root, folder)
    }
  }

  /** Writes what differs between the sides, and all that concerns `folders`, which may have been opened or removed. */
  async turnTo(side: Side, folders: ReadonlySet<RawPath>): Promise<void> {
    const [wanted, other] = [this.#sides[side], this.#sides[side === 'new' ? 'old' : 'new']]
    if (wanted.size + other.size === 0) return
    const isStale = (key: RawPath, extra: Extra): boolean =>
      key.endsWith('/') && folders.has(key.slice(0, -1)) && wanted.get(key) === extra
    const place = { ...this.#project, allowed: await allowedBits(this.#store) }
    await writeExtras(
      place,
      filterExtras(other, (key, extra) => !isStale(key, extra)),
      wanted,
    )
  }
}
