import { crc32 } from 'node:zlib'

const WIDTH = 8

/** Stands in for a value whose latest write was dropped. It fails every checksum, so it reads as damage. */
export const LOST = 'lost'

/** The key is covered too, so a value that turns up under the wrong key is caught. */
function checksum(key: string, text: string): string {
  return crc32(key + text)
    .toString(16)
    .padStart(WIDTH, '0')
}

export function seal(key: string, text: string): string {
  return checksum(key, text) + text
}

/** Undefined if the value is missing, or is not what was written. */
export function unseal(key: string, value: string | undefined): string | undefined {
  if (value === undefined) return undefined
  const text = value.slice(WIDTH)
  return value.startsWith(checksum(key, text)) ? text : undefined
}
