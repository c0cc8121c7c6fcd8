import { join } from 'node:path'
import { copyIndex, entryAt, linkOrCopy, namesIn, unlessMissing } from '../disk.ts'
import type { Git } from '../git.ts'
import { withoutRacyCheck } from '../index-file.ts'

// A checkpoint writes the index three times. Of a split index, git writes only the entries that have changed, and
// keeps the rest in a shared file. `core.splitIndex` is not used: it would reach the submodules, and some tools that
// steps run cannot read a split index.

/** About 3,000 files. Below that, writing the whole index is as quick. */
const LARGE_BYTES = 256 * 1024

async function sharedParts(gitDir: string): Promise<string[]> {
  return (await namesIn(gitDir)).filter((name) => name.startsWith('sharedindex.'))
}

async function sizeOf(gitDir: string, name: string): Promise<number> {
  return (await entryAt(join(gitDir, name)))?.size ?? 0
}

/** Splits a large index, and splits it anew once many of its entries have changed. */
export async function splitIfLarge(git: Git, gitDir: string): Promise<void> {
  const size = await sizeOf(gitDir, 'index')
  if (size < LARGE_BYTES) return
  const [shared] = await sharedParts(gitDir)
  if (shared && size < (await sizeOf(gitDir, shared)) / 8) return
  // git would leave the racy entries out of the shared part.
  await withoutRacyCheck(join(gitDir, 'index'), () => git.run(['update-index', '--split-index']))
}

/** Copies an index, split or not, to another git folder. Gives the files that it needs there until it is written whole. */
export async function lendIndex(from: string, to: string): Promise<string[]> {
  await copyIndex(join(from, 'index'), join(to, 'index'))
  const parts = await sharedParts(from)
  for (const name of parts) await unlessMissing(linkOrCopy(join(from, name), join(to, name)))
  return parts.map((name) => join(to, name))
}
