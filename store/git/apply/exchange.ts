import { constants, copyFileSync, linkSync, lstatSync, readlinkSync, renameSync, symlinkSync } from 'node:fs'
import { hasCode } from '../disk.ts'

/**
 * Moves whatever is at `target` to `displaced`, and puts the draft there, if there is one. Unlike a rename over the
 * target, this overwrites nothing: it gives false if a file appears between the two moves. It is synchronous, so that
 * the path is empty for microseconds.
 */
export function exchange(target: Buffer, displaced: Buffer, draft: Buffer | undefined): boolean {
  const link = draft && lstatSync(draft).isSymbolicLink() ? readlinkSync(draft, 'buffer') : undefined
  try {
    renameSync(target, displaced)
  } catch (error) {
    if (!hasCode(error, 'ENOENT')) throw error
  }
  try {
    if (link) symlinkSync(link, target)
    else if (draft) addName(draft, target)
    return true
  } catch (error) {
    if (hasCode(error, 'EEXIST')) return false
    throw error
  }
}

function addName(file: Buffer, name: Buffer): void {
  try {
    linkSync(file, name)
  } catch {
    // Some file systems have no hard links.
    copyFileSync(file, name, constants.COPYFILE_EXCL)
  }
}
