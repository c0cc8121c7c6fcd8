import { execFileSync } from 'node:child_process'
import { existsSync, mkdirSync, mkdtempSync, readFileSync, realpathSync, rmSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { dirname, join } from 'node:path'
import { onTestFinished, vi } from 'vitest'
import { openRuntime } from '../../actors/api/runtime.ts'
import type { Internals } from '../../actors/services.ts'
import type { ActionInput, PlanHandle, Runtime, RuntimeOptions, UseOptions } from '../../index.ts'

export const at = (plan: { phase: string; state: string }) => `${plan.phase}/${plan.state}`

export const steps = (...commands: string[]) => commands.map((run, index) => ({ name: `step-${index}`, run }))

/** Waits for something that another process, or work in the background, brings about. */
export const until = <T>(probe: () => T | Promise<T>) => vi.waitUntil(probe, { timeout: 30_000, interval: 10 })

/** A promise that the test resolves, for holding an actor at a known place. */
export function latch<T = void>() {
  let open!: (value: T) => void
  const opened = new Promise<T>((resolve) => {
    open = resolve
  })
  return { open, opened }
}

/**
 * A home, a data folder and a one-commit project, all removed when the test ends.
 * Steps can note what they did in `$NOTES`, which is outside the sandbox.
 */
export class World {
  readonly root = realpathSync(mkdtempSync(join(tmpdir(), 'planchart-test-')))
  readonly project = join(this.root, 'project')
  readonly dataDir = join(this.root, 'data')
  readonly notes = join(this.root, 'notes')
  readonly #runtimes: Runtime[] = []

  constructor({ git = true } = {}) {
    vi.stubEnv('HOME', this.root)
    vi.stubEnv('XDG_CONFIG_HOME', join(this.root, '.config'))
    vi.stubEnv('NOTES', this.notes)
    this.write('README.md', 'hello\n')
    this.write('.gitconfig', '[user]\nname = Test\nemail = test@example.com\n', this.root)
    if (git) {
      this.git('init', '-q', '-b', 'main')
      this.commit()
    }
    onTestFinished(async () => {
      await Promise.all(this.#runtimes.map((runtime) => runtime.close()))
      vi.unstubAllEnvs()
      rmSync(this.root, { recursive: true, force: true, maxRetries: 3 })
    })
  }

  /** Each runtime stands for one process: it has its own handle on the store. */
  open(options: RuntimeOptions = {}, internals: Partial<Internals> = {}) {
    const runtime = openRuntime({ dataDir: this.dataDir, thread: false, ...options }, internals)
    this.#runtimes.push(runtime)
    return runtime
  }

  /** Registers the action as `local/job` and the project as `local/app`, and makes a plan. */
  async plan(runtime: Runtime, action: Partial<ActionInput>, options: UseOptions = {}) {
    const { name } = await runtime.actions.create({ name: 'job', description: 'A job', ...action }, { update: true })
    if (!options.projects) await runtime.projects.create({ name: 'app', path: this.project }, { update: true })
    return runtime.plans.use(name, { projects: ['app'], ...options })
  }

  git(...args: string[]) {
    return execFileSync('git', args, { cwd: this.project, encoding: 'utf8', stdio: 'pipe' }).trimEnd()
  }

  commit(message = 'work') {
    this.git('add', '-A')
    this.git('commit', '-qm', message)
  }

  write(file: string, content: string | Uint8Array, folder: string | null = this.project) {
    const path = join(String(folder), file)
    mkdirSync(dirname(path), { recursive: true })
    writeFileSync(path, content)
    return path
  }

  read(file: string, folder: string | null = this.project) {
    const path = join(String(folder), file)
    return existsSync(path) ? readFileSync(path, 'utf8') : null
  }

  /** The lines that steps have appended to `$NOTES`. */
  noted() {
    return (this.read('notes', this.root) ?? '').split('\n').filter(Boolean)
  }
}

/** The live checkpoint of a step, or of the base for -1. */
export async function checkpointOf(plan: PlanHandle, stepIndex: number) {
  const { checkpoints } = await plan.checkpoints()
  const found = checkpoints.find(
    (each) =>
      !each.superseded && (stepIndex < 0 ? each.kind === 'base' : each.kind === 'step' && each.stepIndex === stepIndex),
  )
  if (!found) throw new Error(`No live checkpoint for step ${stepIndex}`)
  return found.checkpointId
}

export async function eventsOf<Type extends string>(plan: PlanHandle, type: Type, after = 0) {
  const { events } = await plan.events()
  return events.filter(
    (event): event is Extract<typeof event, { type: Type }> => event.type === type && event.sequence > after,
  )
}
