import { constants } from 'node:fs'
import { chmod, copyFile, lstat, mkdir, open, rename, symlink, utimes } from 'node:fs/promises'
import { join } from 'node:path'
import { inBatches, removeTree } from '../git/disk.ts'
import { onDisk, type RawPath, toText } from '../git/paths.ts'
import type { CachedFile, Manifest, Site } from './entries.ts'
import { parentOf, type Survey } from './survey.ts'

/** The entry is not as it was made. */
export class Damaged extends Error {}

/** The topmost of what an entry holds. */
export function rootsOf({ folders, files, links }: Manifest): RawPath[] {
  const own = new Set(folders.map(({ path }) => path))
  return [...folders, ...files, ...links].flatMap(({ path }) => (own.has(parentOf(path)) ? [] : path)).sort()
}

/** Whether each of those has a free place, in a real folder. The project may have changed since. */
export function fits(manifest: Manifest, found: Survey): boolean {
  return rootsOf(manifest).every((path) => !found.has(path) && found.get(parentOf(path))?.isDirectory())
}

/** Both marks have one length, so offsets inside a compiled file stay right. */
async function repoint(copy: Buffer, { mode, mentions }: CachedFile, mark: string): Promise<void> {
  await chmod(copy, 0o600)
  const handle = await open(copy, 'r+')
  try {
    for (const offset of mentions) await handle.write(mark, offset)
  } finally {
    await handle.close()
  }
  await chmod(copy, mode)
}

/** Python's bytecode, npm and make all go by times, and must not take a copy for newer than the sources. */
function setTime(path: Buffer, mtimeMs: number): Promise<void> {
  return utimes(path, mtimeMs / 1000, mtimeMs / 1000)
}

async function draftCopy(entry: string, manifest: Manifest, { draft, mark, signal }: Site): Promise<void> {
  await mkdir(draft, { mode: 0o700 })
  const folders = [...new Set(rootsOf(manifest).map(parentOf)), ...manifest.folders.map(({ path }) => path)]
  await inBatches(folders, async (path) => {
    await mkdir(onDisk(draft, path), { recursive: true })
  })
  await inBatches([...manifest.files.entries()], async ([index, file]) => {
    signal.throwIfAborted()
    const [source, copy] = [join(entry, String(index)), onDisk(draft, file.path)]
    await copyFile(source, copy, constants.COPYFILE_FICLONE)
    const { size, ctimeMs } = await lstat(source)
    if (size !== file.size || ctimeMs !== file.ctimeMs)
      throw new Damaged(`its copy of ${toText(file.path)} has changed`)
    if (file.mentions.length > 0) await repoint(copy, file, mark)
    await setTime(copy, file.mtimeMs)
  })
  await inBatches(manifest.links, ({ path, target }) =>
    symlink(Buffer.from(target.replaceAll(manifest.mark, mark), 'latin1'), onDisk(draft, path)),
  )
}

/** Copies an entry that `fits`. Nothing reaches the sandbox until all has been copied. */
export async function restoreEntry(entry: string, manifest: Manifest, site: Site): Promise<void> {
  const { root, draft } = site
  try {
    await site.fault('setup-cache.found-entry')
    await draftCopy(entry, manifest, site)
    await site.fault('setup-cache.drafted-copy')
    for (const path of rootsOf(manifest)) await rename(onDisk(draft, path), onDisk(root, path))
  } finally {
    await removeTree(draft)
  }
  // These come last, since a folder that is read-only can be neither filled nor moved.
  await inBatches(manifest.folders, async ({ path, mode, mtimeMs }) => {
    await setTime(onDisk(root, path), mtimeMs)
    await chmod(onDisk(root, path), mode)
  })
}
