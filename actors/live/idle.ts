import type { Store } from '../../store/store.ts'

const IDLE_MS = 3000

export interface Idler {
  later(): void
  cancel(): void
}

/**
 * The embedded store polls for each subscriber, so one with nothing to listen for should stop. This calls `rest` a while
 * after the last `later`. A shared store pushes its news, which costs nothing.
 */
export function whenIdle(store: Store, rest: () => unknown): Idler {
  let timer: NodeJS.Timeout | undefined
  return {
    later() {
      if (!store.isShared) timer = timer?.refresh() ?? setTimeout(rest, IDLE_MS).unref()
    },
    cancel: () => clearTimeout(timer),
  }
}
