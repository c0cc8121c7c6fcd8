import { median } from '../findings.ts'

const WARM_UPS = 3
/** How often a short operation is done in one process, warm-ups included. */
export const REPEATS = WARM_UPS + 5

export async function timeMs(work: () => unknown): Promise<number> {
  const startedAt = performance.now()
  await work()
  return performance.now() - startedAt
}

export function afterWarmUp(timesMs: number[]): number {
  return median(timesMs.slice(WARM_UPS))
}

/** The usual time of an operation that times itself, so that it can leave out its own setting up and checking. */
export async function typicalMs(once: (repeat: number) => Promise<number>): Promise<number> {
  const timesMs: number[] = []
  for (let repeat = 0; repeat < REPEATS; repeat++) timesMs.push(await once(repeat))
  return afterWarmUp(timesMs)
}
