import { isUtf8 } from 'node:buffer'
import type { FileDiff } from '../../machines/model/files.ts'
import { type Extra, type Extras, readContents } from './extras.ts'
import type { Git } from './git.ts'
import type { ObjectStore } from './object-store.ts'
import { parentsOf, type RawPath, toText } from './paths.ts'
import { type Change, diffTrees } from './trees.ts'

/** A path that differs, in git's eyes or in what a tree cannot hold. A folder's ends in a slash. */
export interface Difference extends Pick<FileDiff, 'status' | 'oldMode' | 'newMode'> {
  path: RawPath
}

const FOLDER = '040755'
const ABSENT = '000000'

/** git would take a very large file for binary, and by the user's attributes also a lock file. */
function byContent({ git }: ObjectStore): Git {
  return git.with({ settings: ['core.bigFileThreshold=2047m', 'core.attributesFile=/dev/null'] })
}

/** git's mode, with the permission bits that it does not keep. */
function modeOf(mode: string | undefined, extra: Extra | undefined): string | null {
  if (mode === undefined || mode === ABSENT) return null
  const hasBits = typeof extra === 'number' && /^(100|040)/.test(mode)
  return hasBits ? mode.slice(0, 3) + extra.toString(8).padStart(3, '0') : mode
}

/** The mode of every file and folder of a commit. */
async function modesIn({ git }: ObjectStore, commit: string, extras: Extras): Promise<Map<RawPath, string>> {
  const entries = await git.fields(['ls-tree', '-r', '-z', commit])
  const modes = new Map(entries.map((entry) => [entry.slice(entry.indexOf('\t') + 1), entry.slice(0, 6)]))
  const folders = [...extras.keys()].filter((path) => path.endsWith('/'))
  for (const path of [...modes.keys(), ...folders])
    for (const parent of parentsOf(path)) modes.set(`${parent}/`, FOLDER)
  for (const folder of folders) modes.set(folder, FOLDER)
  return modes
}

/** All that differs between two commits, in order of path. `changes` are those of the trees alone. */
export async function differences(
  store: ObjectStore,
  from: string,
  to: string,
): Promise<{ all: Difference[]; changes: Change[] }> {
  const [changes, { extras: older }, { extras: newer }] = await Promise.all([
    diffTrees(store, from, to),
    readContents(store, from),
    readContents(store, to),
  ])
  const all = changes.map(({ path, status, oldMode, mode }): Difference => {
    return { path, status, oldMode: modeOf(oldMode, older.get(path)), newMode: modeOf(mode, newer.get(path)) }
  })
  const listed = new Set(changes.map(({ path }) => path))
  const others = [...new Set([...older.keys(), ...newer.keys()])].filter(
    (path) => !listed.has(path) && older.get(path) !== newer.get(path),
  )
  if (others.length === 0) return { all, changes }

  const [before, after] = await Promise.all([modesIn(store, from, older), modesIn(store, to, newer)])
  for (const path of others) {
    const [oldMode, newMode] = [modeOf(before.get(path), older.get(path)), modeOf(after.get(path), newer.get(path))]
    const status = oldMode === null ? 'added' : newMode === null ? 'deleted' : 'modified'
    if (oldMode !== newMode) all.push({ path, status, oldMode, newMode })
  }
  return { all: all.sort((a, b) => (a.path < b.path ? -1 : 1)), changes }
}

/** Each renamed file's old path, by its new one. */
export async function renamesOf(store: ObjectStore, from: string, to: string): Promise<Map<RawPath, RawPath>> {
  const args = ['diff-tree', '-r', '-z', '--find-renames', '--diff-filter=R', '--name-status', from, to]
  const fields = await byContent(store).fields(args)
  const renames = new Map<RawPath, RawPath>()
  for (let at = 0; at < fields.length; at += 3) renames.set(String(fields[at + 2]), String(fields[at + 1]))
  return renames
}

type Counts = Pick<FileDiff, 'additions' | 'deletions' | 'binary' | 'renamedFrom'>

const NO_LINES: Counts = { additions: 0, deletions: 0, binary: false, renamedFrom: null }

async function countLines(store: ObjectStore, from: string, to: string): Promise<Map<RawPath, Counts>> {
  const args = ['diff-tree', '-r', '-z', '--numstat', '--find-renames', '--ignore-submodules=none', from, to]
  const fields = (await byContent(store).fields(args)).values()
  const counts = new Map<RawPath, Counts>()
  for (const field of fields) {
    const [, added, deleted, path = ''] = /^(\S+)\t(\S+)\t(.*)$/s.exec(field) ?? []
    const binary = added === '-'
    const lines = { ...NO_LINES, binary, ...(!binary && { additions: Number(added), deletions: Number(deleted) }) }
    // A rename has no path here: its old and its new one follow.
    const old = path === '' ? String(fields.next().value) : undefined
    if (old === undefined) counts.set(path, lines)
    else
      counts.set(old, { ...NO_LINES, binary }).set(String(fields.next().value), { ...lines, renamedFrom: toText(old) })
  }
  return counts
}

export async function compare(store: ObjectStore, from: string, to: string): Promise<FileDiff[]> {
  const [{ all }, counts] = await Promise.all([differences(store, from, to), countLines(store, from, to)])
  return all.map((each) => ({ ...each, path: toText(each.path), ...(counts.get(each.path) ?? NO_LINES) }))
}

/** A patch that `git apply` takes, whatever the user's diff settings are. */
export async function patchOf(store: ObjectStore, from: string, to: string, renames = false): Promise<string> {
  const git = byContent(store)
  const args = ['diff-tree', '-p', '--binary', renames ? '--find-renames' : '--no-renames', from, to]
  const { stdout } = await git.run(args)
  if (isUtf8(stdout)) return stdout.toString()
  // A string cannot hold text in another encoding, so those files come in git's binary form, which is ASCII.
  const ascii = await git.with({ settings: ['diff.default.binary=true', 'core.quotePath=true'] }).run(args)
  const [plain = [], encoded = []] = [stdout, ascii.stdout].map((all) =>
    all.toString('latin1').split(/(?<=\n)(?=diff --git )/),
  )
  const files = plain.map((file) => Buffer.from(file, 'latin1'))
  return files.map((file, index) => (isUtf8(file) ? file.toString() : encoded[index])).join('')
}
