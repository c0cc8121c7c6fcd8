import { setTimeout as sleep } from 'node:timers/promises'
import type { Head } from './records.ts'

/** The places in a lease's shared memory. Each is 0 or 1. */
const [IS_REVOKED, IS_IN_USE, WAS_USED] = [0, 1, 2]

/** The engine's word that nothing else writes the store until it revokes this, and how one plan stood when it gave it. */
export interface Lease {
  /** Both threads see it, so revoking needs nothing of the holder's event loop. */
  shared: Int8Array
  lastBatch: number
  head: Head
}

export function newLease(lastBatch: number, head: Head): Lease {
  return { shared: new Int8Array(new SharedArrayBuffer(3)), lastBatch, head }
}

// Each side raises its own flag before it looks at the other's, so at least one of them sees that the other is there.

/** Gives what `write` gives; or false, without calling it, if the lease has been revoked. */
export function underLease({ shared }: Lease, write: () => boolean): boolean {
  Atomics.store(shared, IS_IN_USE, 1)
  try {
    return Atomics.load(shared, IS_REVOKED) === 0 && write()
  } finally {
    Atomics.store(shared, WAS_USED, 1)
    Atomics.store(shared, IS_IN_USE, 0)
  }
}

/** Resolves once a write that is under way has ended. */
export async function revoke({ shared }: Lease): Promise<void> {
  Atomics.store(shared, IS_REVOKED, 1)
  while (Atomics.load(shared, IS_IN_USE) === 1) await sleep(1)
}

/** Whether it has been used since this was last asked. */
export function wasUsed({ shared }: Lease): boolean {
  return Atomics.exchange(shared, WAS_USED, 0) === 1
}
