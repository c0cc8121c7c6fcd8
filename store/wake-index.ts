// A store finds plans only by whole terms. So a wake time is filed under its second, the 16 seconds around that,
// the 256 around those, and so on, and any span of time is a few such blocks.

const RADIX = 16
/** In seconds. The largest is over eight years. */
const BLOCK_SIZES = Array.from({ length: 8 }, (_, level) => RADIX ** level)

const secondOf = (timeMs: number): number => Math.max(0, Math.floor(timeMs / 1000))
const termOf = (size: number, second: number): string => `wake:${size}:${Math.floor(second / size)}`

/** Found on a plan that may go on by itself at this time. */
export function wakeTerms(wakeAtMs: number): string[] {
  return BLOCK_SIZES.map((size) => termOf(size, secondOf(wakeAtMs)))
}

/** Each plan that wakes from the second of `fromMs` through that of `toMs` is in just one of these. Earliest first. */
export function* wakeBlocks(fromMs: number, toMs: number): Generator<{ term: string; startMs: number }> {
  const end = secondOf(toMs) + 1
  for (let second = secondOf(fromMs); second < end; ) {
    const size = BLOCK_SIZES.findLast((each) => second % each === 0 && second + each <= end) ?? 1
    yield { term: termOf(size, second), startMs: second * 1000 }
    second += size
  }
}
