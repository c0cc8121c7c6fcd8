import type { ChildProcess } from 'node:child_process'
import { subscribe } from 'node:diagnostics_channel'
import { setTimeout as sleep } from 'node:timers/promises'
import { Slots } from './slots.ts'

/** Each git process costs three file descriptors. A remote that hangs must not hold up local work, so it has its own. */
const SLOTS = { local: new Slots(12), network: new Slots(12) }
const NETWORK_COMMANDS = new Set(['fetch', 'push', 'ls-remote'])
const SHORTAGE = { tries: 50, pauseMs: 100 }

let isListening = false

/**
 * With no descriptors left, Node gives a child that has no pipes and fails on the next tick. simple-git trips over the
 * missing pipes before it listens for that failure, which would then end the host as an unhandled error.
 */
function absorbFailedStarts(): void {
  if (isListening) return
  isListening = true
  subscribe('child_process', (message) => {
    const { process: child } = message as { process: ChildProcess }
    process.nextTick(() => {
      if (child.stdout === undefined && child.spawnargs?.includes('color.ui=false')) child.on('error', () => {})
    })
  })
}

function lackedPipes(error: unknown): boolean {
  return (error as Error).message.includes("(reading 'on')")
}

/** Starts a git command in its turn. One that could not start for lack of descriptors waits for some to be freed. */
export function launch<Result>(command: string, start: () => Promise<Result>): Promise<Result> {
  absorbFailedStarts()
  return SLOTS[NETWORK_COMMANDS.has(command) ? 'network' : 'local'].run(async () => {
    for (let tries = 0; tries < SHORTAGE.tries; tries++) {
      try {
        return await start()
      } catch (error) {
        if (!lackedPipes(error)) throw error
      }
      await sleep(SHORTAGE.pauseMs)
    }
    throw new Error('this process has too many open files. Raise its limit (ulimit -n), or run fewer plans at once')
  })
}
