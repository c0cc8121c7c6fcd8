import { execFileSync } from 'node:child_process'
import { mkdtempSync, realpathSync, rmSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { postgresStore } from '../../../actors/cluster/public.ts'
import { createRuntime, type PlanHandle, type Runtime } from '../../../index.ts'
import { type Audit, audit, type Fault } from './audit.ts'
import { WorkerProcess } from './fleet.ts'
import { type Server, startServer } from './server.ts'

const WORKERS = 3
const STEPS = 3
/** Longer than a lease, so that the frozen worker wakes to find its plans gone. */
const FREEZE_MS = 10_000
const OUTAGE_MS = 1000
/** With no plan applied for this long, the rest count as stuck. */
const PATIENCE_MS = 90_000

export interface ChaosOptions {
  plans: number
  stepSeconds: number
  /** The quiet time before each fault. */
  gapSeconds: number
  /** Each round kills one worker and freezes another, and every third begins with a crash of PostgreSQL. */
  maxRounds: number
}

export interface ChaosReport extends Audit {
  seconds: number
  kills: number
  freezes: number
  restarts: number
}

/** Three workers with a data folder each, one bare remote and one PostgreSQL, and what is done to them. */
class Chaos {
  readonly #root = realpathSync(mkdtempSync(join(tmpdir(), 'planchart-chaos-')))
  readonly #remote = join(this.#root, 'remote.git')
  readonly #ledger = join(this.#root, 'ledger')
  readonly #server: Server
  readonly #env: NodeJS.ProcessEnv
  readonly #workers: WorkerProcess[] = []
  readonly #faults: Fault[] = []
  #restarts = 0
  #isOver = false

  constructor(server: Server) {
    this.#server = server
    const config = join(this.#root, 'gitconfig')
    writeFileSync(config, '[user]\nname = Chaos\nemail = chaos@example.com\n')
    this.#env = { PATH: process.env.PATH, GIT_CONFIG_GLOBAL: config, PLANCHART_STORE: server.url, LEDGER: this.#ledger }
  }

  async run(options: ChaosOptions): Promise<ChaosReport> {
    const runtime = await createRuntime({ dataDir: join(this.#root, 'client'), store: postgresStore(this.#server.url) })
    try {
      const plans = await this.#submit(runtime, options)
      await Promise.all(Array.from({ length: WORKERS }, (_, index) => this.#start(index).ready))
      const startedAt = Date.now()
      const [endedAt] = await Promise.all([this.#seeOut(runtime, options.plans), this.#wreak(options)])
      const count = (kind: Fault['kind']): number => this.#faults.filter((fault) => fault.kind === kind).length
      const faults = { kills: count('kill'), freezes: count('freeze'), restarts: this.#restarts }
      const evidence = { remote: this.#remote, ledger: this.#ledger, faults: this.#faults, steps: STEPS }
      return { seconds: Math.round((endedAt - startedAt) / 1000), ...faults, ...(await audit(plans, evidence)) }
    } finally {
      this.#isOver = true
      await Promise.all([runtime.close(), ...this.#workers.map((worker) => worker.kill())])
      rmSync(this.#root, { recursive: true, force: true, maxRetries: 5 })
    }
  }

  async #submit(runtime: Runtime, { plans: count, stepSeconds }: ChaosOptions): Promise<PlanHandle[]> {
    const git = (...args: string[]): unknown => execFileSync('git', args, { cwd: this.#root, env: this.#env })
    git('init', '-q', '-b', 'main', 'seed')
    git('-C', 'seed', 'commit', '-q', '--allow-empty', '-m', 'Begin')
    git('clone', '-q', '--bare', 'seed', this.#remote)
    await runtime.projects.create({ name: 'site', remote: this.#remote })

    const noted = 'echo "$PLAN_ID $PLAN_STEP $(date +%s)" >> "$LEDGER"'
    const run = `${noted}; echo "$PLAN_STEP" >> "$PLAN_ID"; sleep ${stepSeconds}`
    const steps = Array.from({ length: STEPS }, (_, index) => ({ name: `step-${index}`, run }))
    await runtime.actions.create({ name: 'change', description: 'Add a file', steps })
    const plans: PlanHandle[] = []
    while (plans.length < count) plans.push(await runtime.plans.use('change', { projects: ['site'] }))
    for (const plan of plans) await plan.execute({ detach: true, through: 'apply' })
    return plans
  }

  #start(index: number): WorkerProcess {
    return (this.#workers[index] = new WorkerProcess(join(this.#root, `worker-${index}`), this.#env))
  }

  /** Gives the time at which the last plan was applied. */
  async #seeOut({ plans }: Runtime, count: number): Promise<number> {
    let [applied, progressAt] = [0, Date.now()]
    while (applied < count && Date.now() - progressAt < PATIENCE_MS) {
      await sleep(1000)
      const { length } = (await plans.list({ state: 'applied' })).plans
      if (length > applied) [applied, progressAt] = [length, Date.now()]
    }
    this.#isOver = true
    return progressAt
  }

  async #wreak({ maxRounds, gapSeconds }: ChaosOptions): Promise<void> {
    for (let round = 0; round < maxRounds; round++) {
      const faults = [() => this.#kill(round % WORKERS), () => this.#freeze((round + 1) % WORKERS)]
      if (round % 3 === 0) faults.unshift(() => this.#crashServer())
      for (const strike of faults) {
        await sleep(gapSeconds * 1000)
        if (this.#isOver) return
        await strike()
      }
    }
  }

  async #crashServer(): Promise<void> {
    this.#restarts++
    await this.#server.stop('immediate')
    await sleep(OUTAGE_MS)
    await this.#server.start()
  }

  async #kill(index: number): Promise<void> {
    const worker = this.#workers[index]
    this.#faults.push({ kind: 'kill', pid: worker?.child.pid, at: Date.now() })
    await worker?.kill()
    await this.#start(index).ready
  }

  async #freeze(index: number): Promise<void> {
    const child = this.#workers[index]?.child
    this.#faults.push({ kind: 'freeze', pid: child?.pid, at: Date.now() })
    child?.kill('SIGSTOP')
    await sleep(FREEZE_MS)
    child?.kill('SIGCONT')
  }
}

export async function chaos(options: ChaosOptions): Promise<ChaosReport> {
  const server = await startServer()
  try {
    return await new Chaos(server).run(options)
  } finally {
    await server.remove()
  }
}
