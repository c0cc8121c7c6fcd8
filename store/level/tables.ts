import { existsSync, readdirSync, rmSync, statSync, writeFileSync } from 'node:fs'
import { readFile } from 'node:fs/promises'
import { dirname, join } from 'node:path'
import { PlanchartError } from '../../machines/model/errors.ts'
import { type Extent, entriesOf, hasKnownKind, passesCrc, precedes, varints } from './blocks.ts'
import { type Folders, makePrivate } from './folders.ts'

// The LevelDB inside `level` never checks its tables' CRCs, and is built with assertions on: a bad length, or a key
// out of order, aborts the whole process. So tables are checked before it sees them, and such a one refuses the store.
// Damage that it can read through is left for our own checksums, which pin it on one plan.

const FOOTER_BYTES = 48
const MAGIC = 0xdb4775248b80fb57n
const TRAILER_BYTES = 5

/** Checks the tables that have changed since `trustTables`, or all of them if the last check failed. */
export async function checkChangedTables(folders: Folders): Promise<void> {
  const trusted = existsSync(folders.suspect) ? undefined : statSync(folders.trusted, { throwIfNoEntry: false })
  await checkTables(folders, trusted?.mtimeMs ?? 0)
}

/** Notes that the tables are as LevelDB has just left them, so that opening need not read them all. */
export function trustTables(folders: Folders): void {
  writeFileSync(folders.trusted, '')
}

/** Throws if LevelDB cannot safely read one. Needs no lock, because a table never changes once it has its footer. */
export async function checkTables({ journal, suspect }: Folders, sinceMs: number): Promise<void> {
  for (const name of readdirSync(journal).filter((each) => each.endsWith('.ldb'))) {
    const file = join(journal, name)
    try {
      if (statSync(file).ctimeMs < sinceMs || isSafe(await readFile(file))) continue
    } catch (error) {
      // Whoever has the database open may have compacted it away.
      if ((error as NodeJS.ErrnoException).code === 'ENOENT') continue
      throw error
    }
    makePrivate(dirname(suspect))
    writeFileSync(suspect, '')
    throw new PlanchartError(
      'STORE_DAMAGED',
      `The store in ${dirname(journal)} cannot be opened, because its table ${file} is damaged. Nothing was changed. ` +
        'Restore that file or the whole data folder from a backup, or use a new data folder and import an archive. ' +
        `The files of open plans are still in ${join(dirname(journal), 'sandboxes')}.`,
    )
  }
  if (sinceMs === 0) rmSync(suspect, { force: true })
}

function isSafe(table: Buffer): boolean {
  const footer = table.length - FOOTER_BYTES
  // LevelDB refuses a table without a footer by itself, and one that it is still writing has none.
  if (footer < 0 || table.readBigUInt64LE(table.length - 8) !== MAGIC) return true
  const isSound = (block: Extent): boolean =>
    block.offset + block.size + TRAILER_BYTES <= footer && passesCrc(table, block)

  const [meta, index] = [extentAt(table, footer), extentAt(table, varints(table, footer, 2).end)]
  if (!isSound(meta) || !isSound(index)) return false
  // A bad filter would hide keys that are there.
  if (!(entriesOf(table, meta) ?? []).every(({ value }) => isSound(extentAt(value, 0)))) return false
  const blocks = entriesOf(table, index)
  if (blocks === undefined) return false
  return blocks.every(({ key, value }, position) => {
    const block = extentAt(value, 0)
    return isSound(block) || isReadable(table, block, blocks[position - 1]?.key, key)
  })
}

function extentAt(bytes: Buffer, at: number): Extent {
  const [offset = 0, size = 0] = varints(bytes, at, 2).numbers
  return { offset, size }
}

/** Whether the block parses, with its keys in order between the index's bounds for it. */
function isReadable(table: Buffer, block: Extent, above: Buffer | undefined, upTo: Buffer): boolean {
  const keys = entriesOf(table, block)?.map(({ key }) => key)
  if (keys === undefined) return false
  return keys.every((key, position) => {
    const previous = keys[position - 1] ?? above
    return hasKnownKind(key) && (previous === undefined || precedes(previous, key)) && !precedes(upTo, key)
  })
}
