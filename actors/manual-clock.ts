import { setImmediate as yieldToEventLoop } from 'node:timers/promises'
import type { Clock } from './clock.ts'
import { parseWait } from './input/requests.ts'
import type { Duration } from './input/types.ts'

export interface ManualClock extends Clock {
  /** Moves the time on, and fires the timers that fall due, in order. */
  advance(duration: Duration): Promise<void>
  /** Resolves, once a timer is set, with the milliseconds until the earliest is due. */
  nextTimer(): Promise<number>
}

interface Timer {
  dueMs: number
  callback: () => void
}

/**
 * A clock that moves only when told to, so that a test of backoff or timeouts takes no time.
 *
 * @example
 * const clock = manualClock()
 * const running = plan.execute()
 * await clock.advance(await clock.nextTimer())
 */
export function manualClock(start: Date | number = Date.UTC(2030, 0, 1)): ManualClock {
  let nowMs = Number(start)
  const timers = new Set<Timer>()
  const waiters: (() => void)[] = []
  const earliest = (): Timer | undefined => [...timers].sort((a, b) => a.dueMs - b.dueMs)[0]

  return {
    now: () => nowMs,
    setTimeout(callback, delayMs) {
      const timer = { dueMs: nowMs + delayMs, callback }
      timers.add(timer)
      for (const wake of waiters.splice(0)) wake()
      return timer
    },
    clearTimeout: (timer) => void timers.delete(timer as Timer),
    async advance(duration) {
      const endMs = nowMs + (typeof duration === 'number' ? duration : parseWait(duration))
      for (let timer = earliest(); timer && timer.dueMs <= endMs; timer = earliest()) {
        timers.delete(timer)
        nowMs = Math.max(nowMs, timer.dueMs)
        timer.callback()
        await yieldToEventLoop()
      }
      nowMs = Math.max(nowMs, endMs)
    },
    async nextTimer() {
      for (;;) {
        const timer = earliest()
        if (timer) return timer.dueMs - nowMs
        await new Promise<void>((resolve) => waiters.push(resolve))
      }
    },
  }
}
