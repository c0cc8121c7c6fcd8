import { mkdir, rename } from 'node:fs/promises'
import { entryAt } from '../disk.ts'
import { listPaths, onDisk, parentsOf, type RawPath } from '../paths.ts'

/** Nothing is moved through a link, which may lead out of the sandbox. */
async function isInPlace(root: string, path: RawPath): Promise<boolean> {
  for (const parent of parentsOf(path)) if (!(await entryAt(onDisk(root, parent)))?.isDirectory()) return false
  return (await entryAt(onDisk(root, path))) !== undefined
}

/** Moves paths to the same places under another folder, and gives the warning that says so. */
export async function setAside(root: string, paths: RawPath[], folder: string): Promise<string[]> {
  const moved: RawPath[] = []
  for (const path of paths) {
    if (!(await isInPlace(root, path))) continue
    await mkdir(onDisk(folder, parentsOf(path).at(-1) ?? ''), { recursive: true, mode: 0o700 })
    await rename(onDisk(root, path), onDisk(folder, path))
    moved.push(path)
  }
  return moved.length > 0 ? [`What no checkpoint can hold has been moved to ${folder}: ${listPaths(moved)}.`] : []
}
