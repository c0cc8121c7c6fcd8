import assert from 'node:assert/strict'
import { watch } from 'node:fs'
import { join } from 'node:path'
import { BIN, launch } from '../processes/built.ts'
import type { Ground } from './ground.ts'

const EXIT_WAITING = 5

/** A short stretch of a command, which begins with a write to this file. */
export interface Aim {
  file: string
  spanMs: number
}

/** Runs the built CLI, and kills it at a random moment between its first use of the store and its end. */
export class Killer {
  /** Only those that met a live process. */
  kills = 0
  readonly #limit: number
  readonly #random: () => number
  /** How long each kind of command lasts. A miss measures it, and a hit stretches it, so the very end is reached too. */
  readonly #spansMs = new Map<string, number>()

  constructor(limit: number, random: () => number) {
    this.#limit = limit
    this.#random = random
  }

  get isDone() {
    return this.kills >= this.#limit
  }

  /** Gives whether it was killed. If it was not, it must have succeeded, or come to a wait. */
  async run({ dataDir, env }: Ground, kind: string, args: string[], aim?: Aim) {
    // Most clocks start at the first write, since little is at stake before it.
    const trigger = this.#random() < 0.1 ? 'run/queue' : 'run/notices'
    const target = this.#random() < 0.75 ? aim : undefined
    const spanMs = this.#spansMs.get(kind) ?? 300
    const delayMs = this.#random() * (target?.spanMs ?? spanMs)
    // Alone, it leaves a git command running. With its group, it takes that along in mid-write.
    const isLeader = this.#random() < 0.5
    const { child, pid, done } = launch([process.execPath, BIN, 'plan', ...args], env, isLeader)
    let startedAt = performance.now()
    let timer: ReturnType<typeof setTimeout> | undefined
    const kill = () => child.exitCode === null && !this.isDone && process.kill(isLeader ? -pid : pid, 'SIGKILL')
    const watcher = watch(target?.file ?? join(dataDir, trigger), () => {
      watcher.close()
      startedAt = performance.now()
      timer = setTimeout(kill, delayMs)
    })
    const { code, signal, stderr } = await done
    watcher.close()
    clearTimeout(timer)

    const isKilled = signal === 'SIGKILL'
    if (!target) this.#spansMs.set(kind, isKilled ? spanMs * 1.1 : performance.now() - startedAt)
    if (isKilled) this.kills++
    else assert.ok(code === 0 || code === EXIT_WAITING, `plan ${args.join(' ')} failed:\n${stderr}`)
    return isKilled
  }
}
