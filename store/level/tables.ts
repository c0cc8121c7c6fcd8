import { readdirSync, statSync, writeFileSync } from 'node:fs'
import { open, readFile } from 'node:fs/promises'
import { join } from 'node:path'
import type { Damage } from '../store.ts'
import { badByteOf, type Extent, entriesOf, hasKnownKind, precedes, syndromeOf, varints } from './blocks.ts'
import type { Folders } from './folders.ts'

// The LevelDB inside `level` never checks its tables' CRCs, and is built with assertions on: a bad length, or a key
// out of order, aborts the whole process. So tables are made safe before it sees them. Damage that it can read
// through is left for our own checksums to report. Damage that it cannot is undone if it is a single byte, and is
// otherwise fenced off, so that reading there is an ordinary error.

const FOOTER_BYTES = 48
const MAGIC = 0xdb4775248b80fb57n
const TRAILER_BYTES = 5
const UNKNOWN_TYPE = 0xff

/** Makes safe the tables that have changed since `trustTables`. */
export async function guardChangedTables(folders: Folders): Promise<void> {
  await guardTables(folders, statSync(folders.trusted, { throwIfNoEntry: false })?.mtimeMs ?? 0)
}

/** Notes that the tables are as LevelDB has just left them, so that opening need not read them all. */
export function trustTables(folders: Folders): void {
  writeFileSync(folders.trusted, '')
}

/** Reports what is fenced off. Needs no lock, because LevelDB never changes a table once it has its footer. */
export async function guardTables({ journal }: Folders, sinceMs: number): Promise<Damage[]> {
  const damage: Damage[] = []
  for (const name of readdirSync(journal).filter((each) => each.endsWith('.ldb'))) {
    const file = join(journal, name)
    try {
      if (statSync(file).ctimeMs < sinceMs) continue
      const { patches, lostBytes } = examine(await readFile(file))
      await patch(file, patches)
      if (lostBytes > 0) damage.push({ planId: null, message: `${lostBytes} bytes of ${file} cannot be read.` })
    } catch (error) {
      // Whoever has the database open may have compacted it away.
      if ((error as NodeJS.ErrnoException).code !== 'ENOENT') throw error
    }
  }
  return damage
}

async function patch(file: string, patches: Map<number, number>): Promise<void> {
  if (patches.size === 0) return
  const table = await open(file, 'r+')
  try {
    for (const [at, byte] of patches) await table.write(Uint8Array.of(byte), 0, 1, at)
    await table.sync()
  } finally {
    await table.close()
  }
}

/** `patches` are the bytes to write, by position. */
function examine(table: Buffer): { patches: Map<number, number>; lostBytes: number } {
  const patches = new Map<number, number>()
  const footer = table.length - FOOTER_BYTES
  if (footer < 0 || table.readBigUInt64LE(table.length - 8) !== MAGIC) return { patches, lostBytes: 0 }

  function set(at: number, byte: number): void {
    if (table[at] !== byte) patches.set(at, byte)
    table[at] = byte
  }

  /** True if the block is sound now. */
  function mend(block: Extent): boolean {
    if (block.offset + block.size + TRAILER_BYTES > footer) return false
    const syndrome = syndromeOf(table, block)
    const bad = syndrome === 0 ? undefined : badByteOf(syndrome, block)
    if (bad) set(bad.at, table.readUInt8(bad.at) ^ bad.bits)
    return syndrome === 0 || bad !== undefined
  }

  function fence(block: Extent): void {
    set(block.offset + block.size, UNKNOWN_TYPE)
  }

  const [meta, index] = [extentAt(table, footer), extentAt(table, varints(table, footer, 2).end)]
  const blocks = mend(index) ? entriesOf(table, index) : undefined
  if (blocks === undefined) {
    // Without its magic number, LevelDB refuses the whole table.
    set(table.length - 1, 0)
    return { patches, lostBytes: table.length }
  }
  // A bad filter would hide keys that are there. LevelDB does without one that is fenced off.
  const filters = mend(meta) ? (entriesOf(table, meta) ?? []) : []
  for (const filter of filters.map(({ value }) => extentAt(value, 0))) if (!mend(filter)) fence(filter)
  let lostBytes = 0
  for (const [position, { key, value }] of blocks.entries()) {
    const block = extentAt(value, 0)
    const isSafe = (): boolean => isReadable(table, block, blocks[position - 1]?.key, key)
    if (syndromeOf(table, block) === 0 || isSafe() || (mend(block) && isSafe())) continue
    fence(block)
    lostBytes += block.size
  }
  return { patches, lostBytes }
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
