import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { hasVariable, listProcesses, type ProcessRow, pidsInProc, processStart, send } from '../../store/processes.ts'

const GRACE_MS = 5000
const MAX_POLL_MS = 100

function notesIn(dataDir: string): string {
  return join(dataDir, 'run', 'groups')
}

/** The process groups that a plan has running. Each is noted on disk, so that a later owner can end it. */
export class ProcessGroups {
  readonly #folder: string
  readonly #prefix: string
  readonly #graceMs: number

  /** `graceMs` is how long a process has between SIGTERM and SIGKILL. */
  constructor(dataDir: string, planId: string, { graceMs = GRACE_MS }: { graceMs?: number } = {}) {
    this.#folder = notesIn(dataDir)
    this.#prefix = `${planId}.`
    this.#graceMs = graceMs
  }

  /** Every group that is noted in a data folder, by the id of its plan. */
  static notedIn(dataDir: string): Map<string, number[]> {
    const noted = new Map<string, number[]>()
    for (const name of existsSync(notesIn(dataDir)) ? readdirSync(notesIn(dataDir)) : []) {
      const [, planId, group] = /^(\w+)\.(\d+)$/.exec(name) ?? []
      if (planId) noted.set(planId, [...(noted.get(planId) ?? []), Number(group)])
    }
    return noted
  }

  /** The note need not be synced: what loses it also ends the processes. */
  note(group: number): void {
    mkdirSync(this.#folder, { recursive: true, mode: 0o700 })
    writeFileSync(this.#noteOf(group), processStart(group) ?? '', { mode: 0o600 })
  }

  /** Asks a group to end, kills it after the grace period, and resolves when it is gone. */
  async stop(group: number): Promise<void> {
    await end(() => (isRunning(group) ? [-group] : []), this.#graceMs)
  }

  /** Kills what is left of a group, and drops its note when it is gone. */
  async finish(group: number): Promise<void> {
    await end(() => (isRunning(group) ? [-group] : []), 0)
    this.#forget(group)
  }

  /** Kills those of these groups that are still the ones that were noted, unless the plan's owner here started them. */
  async endNoted(groups: number[], ownerPid: number | undefined): Promise<void> {
    const table = listProcesses()
    for (const group of groups) {
      if (table.some(({ pid, parent }) => pid === group && parent === ownerPid)) continue
      if (this.#hasSameLeader(group)) await this.finish(group)
      else if (ownerPid === undefined) this.#forget(group)
    }
  }

  /**
   * Ends what an owner that died left running: its noted groups and, on Linux, whatever has
   * `PLANCHART_OWNER=<marker>` in its environment. Resolves when all of it is gone.
   * An owner that clears up after itself gives no `noted`, since by now the notes may be a successor's.
   */
  async endLeftovers(marker: string, noted: number[] = this.#noted()): Promise<void> {
    const isMarked = (pid: number): boolean => hasVariable(pid, `PLANCHART_OWNER=${marker}`)
    // This follows every step, and most leave nothing.
    if (noted.length === 0 && !pidsInProc().some(isMarked)) return
    const table = listProcesses()
    const spared = lineage(table)
    // The number alone proves nothing, since it may have been given out again.
    // So its leader must be the one noted, or a member must have the marker.
    const groups = noted.filter(
      (group) => this.#hasSameLeader(group) || table.some((row) => row.group === group && isMarked(row.pid)),
    )
    const isLeftover = (row: ProcessRow): boolean =>
      !spared.has(row.pid) && (groups.includes(row.group) || isMarked(row.pid)) && send(row.pid, 0)

    await end(() => listProcesses().flatMap((row) => (isLeftover(row) ? row.pid : [])), this.#graceMs)
    for (const group of noted) this.#forget(group)
  }

  #noted(): number[] {
    const names = existsSync(this.#folder) ? readdirSync(this.#folder) : []
    return names.filter((name) => name.startsWith(this.#prefix)).map((name) => Number(name.slice(this.#prefix.length)))
  }

  #hasSameLeader(group: number): boolean {
    const note = this.#noteOf(group)
    return existsSync(note) && readFileSync(note, 'utf8') === processStart(group)
  }

  #forget(group: number): void {
    try {
      rmSync(this.#noteOf(group))
    } catch {
      // A note that stays is harmless, because no later process has the start that it names.
    }
  }

  #noteOf(group: number): string {
    return join(this.#folder, `${this.#prefix}${group}`)
  }
}

/** Looks again on every round, because a process can start another while it is being ended. */
async function end(findTargets: () => number[], graceMs: number): Promise<void> {
  const deadline = performance.now() + graceMs
  let targets = findTargets()
  for (const target of graceMs > 0 ? targets : []) {
    send(target, 'SIGTERM')
    // A stopped process would not see the request.
    send(target, 'SIGCONT')
  }
  for (let pollMs = 2; targets.length > 0; pollMs = Math.min(pollMs * 2, MAX_POLL_MS)) {
    if (performance.now() >= deadline) for (const target of targets) send(target, 'SIGKILL')
    await sleep(pollMs)
    targets = findTargets()
  }
}

function isRunning(group: number): boolean {
  // The first test is cheap and nearly always settles it, but it counts zombies.
  return send(-group, 0) && listProcesses().some((row) => row.group === group && send(row.pid, 0))
}

/** This process and its ancestors. */
function lineage(table: ProcessRow[]): Set<number> {
  const parents = new Map(table.map(({ pid, parent }) => [pid, parent]))
  const pids = new Set([process.pid])
  for (const pid of pids) pids.add(parents.get(pid) ?? pid)
  return pids
}
