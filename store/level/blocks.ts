// The parts of LevelDB's table format (its doc/table_format.md) that it takes to judge a damaged block.

/** Where a block's contents are. A byte for its type and four for its CRC follow them. */
export interface Extent {
  offset: number
  size: number
}

export interface Entry {
  key: Buffer
  value: Buffer
}

const CASTAGNOLI = 0x82f63b78
const CRC_MASK = 0xa282ead8
/** Every key ends in its sequence number and its kind. */
const TAG_BYTES = 8

const CRC_TABLE = Int32Array.from({ length: 256 }, (_, byte) => {
  let crc = byte
  for (let bit = 0; bit < 8; bit++) crc = crc & 1 ? (crc >>> 1) ^ CASTAGNOLI : crc >>> 1
  return crc
})

export function passesCrc(table: Buffer, { offset, size }: Extent): boolean {
  let crc = -1
  for (let at = offset; at <= offset + size; at++) crc = (CRC_TABLE[(crc ^ (table[at] ?? 0)) & 0xff] ?? 0) ^ (crc >>> 8)
  const rotated = table.readUInt32LE(offset + size + 1) - CRC_MASK
  return ~crc === ((rotated >>> 17) | (rotated << 15))
}

/** The first `count` variable-length numbers, and the offset after them. */
export function varints(bytes: Buffer, offset: number, count: number): { numbers: number[]; end: number } {
  const numbers: number[] = []
  let end = offset
  while (numbers.length < count) {
    let [number, byte] = [0, 0x80]
    for (let scale = 1; byte >= 0x80; scale *= 0x80) {
      byte = bytes[end++] ?? 0
      number += (byte & 0x7f) * scale
    }
    numbers.push(number)
  }
  return { numbers, end }
}

/** Undefined unless the block is laid out as ours are: not compressed, with every key whole and listed at the end. */
export function entriesOf(table: Buffer, { offset, size }: Extent): Entry[] | undefined {
  if (size < 4 || table[offset + size] !== 0) return undefined
  const block = table.subarray(offset, offset + size)
  const count = block.readUInt32LE(size - 4)
  const list = size - 4 * (count + 1)
  if (list < 0) return undefined
  const entries: Entry[] = []
  let at = 0
  for (let index = 0; index < count; index++) {
    const { numbers, end } = varints(block, at, 3)
    const [shared, keySize = 0, valueSize = 0] = numbers
    if (block.readUInt32LE(list + 4 * index) !== at || shared !== 0 || keySize < TAG_BYTES) return undefined
    at = end + keySize + valueSize
    entries.push({ key: block.subarray(end, end + keySize), value: block.subarray(end + keySize, at) })
  }
  return at === list ? entries : undefined
}

/** Keys ascend, and the newest value of each comes first. */
export function precedes(one: Buffer, other: Buffer): boolean {
  const order = Buffer.compare(one.subarray(0, -TAG_BYTES), other.subarray(0, -TAG_BYTES))
  return order === 0 ? tagOf(one) > tagOf(other) : order < 0
}

/** A key is either a deletion (0) or a value (1). */
export function hasKnownKind(key: Buffer): boolean {
  return (tagOf(key) & 0xffn) <= 1n
}

function tagOf(key: Buffer): bigint {
  return key.readBigUInt64LE(key.length - TAG_BYTES)
}
