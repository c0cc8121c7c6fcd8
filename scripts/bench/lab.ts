import { execFile } from 'node:child_process'
import { mkdtempSync, readFileSync, realpathSync, rmSync, statfsSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { promisify } from 'node:util'
import type { Probes } from './probe.ts'

export interface Settings {
  runs: number
  scale: number
  peers: boolean
}

type Job<Name extends keyof Probes> = Parameters<Probes[Name]>[0]
type Reading<Name extends keyof Probes> = Awaited<ReturnType<Probes[Name]>>

const TMPFS = 0x01021994
const NO_TELEMETRY = { DO_NOT_TRACK: '1', LANGSMITH_TRACING: 'false', MASTRA_TELEMETRY_DISABLED: '1' }

/** One run of the benchmark: its settings, its scratch folder, and the fixtures that rows share. */
export class Lab {
  readonly settings: Settings
  readonly #root: string
  readonly #stop = new AbortController()
  readonly #fixtures = new Map<unknown, unknown>()
  readonly #cleanups: (() => unknown)[] = []

  constructor(settings: Settings) {
    if (statfsSync(tmpdir()).type === TMPFS) {
      throw new Error(`${tmpdir()} is in memory, where an fsync is free. Set TMPDIR to a folder on a disk.`)
    }
    this.settings = settings
    this.#root = realpathSync(mkdtempSync(join(tmpdir(), 'planchart-bench-')))
  }

  get signal(): AbortSignal {
    return this.#stop.signal
  }

  scaled(size: number, least = 2): number {
    return Math.max(least, Math.round(size * this.settings.scale))
  }

  folder(): string {
    return mkdtempSync(join(this.#root, 'work-'))
  }

  /** Builds a fixture for the first row that asks for it. */
  shared<Fixture>(build: (lab: Lab) => Fixture): Fixture {
    if (!this.#fixtures.has(build)) this.#fixtures.set(build, build(this))
    return this.#fixtures.get(build) as Fixture
  }

  /** Out of reach of the user's git settings, Node flags and tracing keys. */
  get env(): NodeJS.ProcessEnv {
    return { PATH: process.env.PATH, HOME: this.#root, NODE_ENV: 'production', ...NO_TELEMETRY }
  }

  /** Gives the program's stdout. */
  async exec([program = '', ...args]: string[], cwd = this.#root): Promise<string> {
    const { stdout } = await promisify(execFile)(program, args, { cwd, env: this.env, signal: this.signal })
    return stdout
  }

  /** Takes one reading in a fresh process, which `wrapper` may watch. */
  async probe<Name extends keyof Probes>(name: Name, job: Job<Name>, wrapper: string[] = []): Promise<Reading<Name>> {
    const reading = join(this.#root, 'reading.json')
    const script = join(import.meta.dirname, 'probe.js')
    await this.exec([...wrapper, process.execPath, '--expose-gc', script, name, JSON.stringify(job), reading])
    return JSON.parse(readFileSync(reading, 'utf8')) as Reading<Name>
  }

  /** Measures each contender once a round, and starts each round with the next, so that drift favours none. */
  async interleave<Contender, Sample>(
    contenders: Contender[],
    measure: (contender: Contender) => Promise<Sample>,
    rounds = this.settings.runs,
  ): Promise<{ contender: Contender; samples: Sample[] }[]> {
    const tallies = contenders.map((contender) => ({ contender, samples: [] as Sample[] }))
    for (let round = 0; round < rounds; round++) {
      const first = round % tallies.length
      for (const { contender, samples } of [...tallies.slice(first), ...tallies.slice(0, first)]) {
        samples.push(await measure(contender))
      }
    }
    return tallies
  }

  onClose(cleanup: () => unknown): void {
    this.#cleanups.unshift(cleanup)
  }

  abort(): void {
    this.#stop.abort()
  }

  async close(): Promise<void> {
    for (const cleanup of this.#cleanups) await cleanup()
    rmSync(this.#root, { recursive: true, force: true, maxRetries: 3 })
  }
}
