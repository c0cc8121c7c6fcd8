import { execFileSync } from 'node:child_process'
import { existsSync, mkdtempSync, readdirSync, realpathSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import type { JournalEvent, Store } from '../../index.ts'
import { asideOf, filesIn } from '../../store/folders.ts'
import type { Entry } from '../../store/journal.ts'
import { actorsOf } from './actor.ts'
import { type Edits, edited, type Files, readFiles, writeFiles } from './files.ts'
import { Host } from './host.ts'
import { Model, type Try } from './model.ts'
import { type Fate, type Fault, type Part, type Scenario, SHARED_FILES } from './scenario.ts'

/** Gives a new handle on the store that belongs to this data folder. It is called again after every restart. */
export type OpenStore = (dataDir: string) => Store | Promise<Store>

/** How often each thing happened, so that a run can show what it covered. */
export type Tally = Record<string, number>

/** The state of one run: its folders, its present host, and the models of its plans. */
export class Simulation {
  readonly root = realpathSync(mkdtempSync(join(tmpdir(), 'planchart-simulation-')))
  readonly folder = join(this.root, 'project')
  readonly scenario: Scenario
  host!: Host
  project: Files = {}
  /** The plans that are nobody's children. */
  readonly planIds: string[] = []
  readonly models = new Map<string, Model>()
  readonly tries = new Map<string, Try>()
  /** The calls and waits of each step, by its name. */
  readonly parts = new Map<string, Part[]>()
  /** What happened, for the report of a failure. */
  readonly trace: string[] = []
  /** The runtime would take a check that fails inside an actor for a failed step, so those are kept here. */
  readonly violations: unknown[] = []

  /** The command under way: the plan that it runs, if just one, and what has happened to it. */
  call = { planId: '', pick: 0, isUpset: false, isStruck: false, asides: [] as Promise<unknown>[] }
  /** It waits, through as many commands as it takes, for its point to be reached. */
  fault: Fault | undefined
  isExposed = false

  readonly fates: Fate[]
  readonly undoFailures: boolean[]

  readonly #openStore: OpenStore
  readonly #tally: Tally
  #serial = 0
  #reading: Promise<unknown> = Promise.resolve()

  constructor(scenario: Scenario, openStore: OpenStore, tally: Tally) {
    this.scenario = scenario
    this.fates = [...scenario.fates]
    this.undoFailures = [...scenario.undoFailures]
    this.#openStore = openStore
    this.#tally = tally
  }

  async begin() {
    await this.restart()
    const { actions, projects, plans } = this.host.runtime
    const common = { executionActor: 'local/actor', retry: { maxRetries: 1, initialDelay: '1ms', maxDelay: '1ms' } }
    await actions.create({ ...common, name: 'job', strategyActor: 'local/actor' })
    const { parts, hasUndo } = this.scenario.child
    this.parts.set('only', parts)
    const steps = [{ name: 'only', ...(hasUndo && { actor: 'local/undoer' }) }]
    await actions.create({ ...common, name: 'child', steps })
    if (this.scenario.hasProject) {
      this.editProject(Object.fromEntries([...SHARED_FILES, 'old.txt'].map((path) => [path, this.unique('first')])))
      this.git('init', '-q', '-b', 'main', '--template=')
      this.git('config', 'user.name', 'Test')
      this.git('config', 'user.email', 'test@example.com')
      this.git('config', 'commit.gpgsign', 'false')
      this.commit()
      await projects.create({ name: 'app', path: this.folder })
    }
    this.planIds.push((await plans.use('job', { projects: this.scenario.hasProject ? ['app'] : [] })).id)
  }

  async restart() {
    await this.host?.end()
    const dataDir = join(this.root, 'data')
    const options = { dataDir, concurrency: this.scenario.concurrency, actors: actorsOf(this) }
    this.host = new Host(await this.#openStore(dataDir), options, (point) => this.#strikes(point))
  }

  async end() {
    await this.host?.end()
    rmSync(this.root, { recursive: true, force: true, maxRetries: 3 })
  }

  note(kind: string, detail = '') {
    this.#tally[kind] = (this.#tally[kind] ?? 0) + 1
    this.trace.push(`${kind} ${detail}`)
  }

  /** For checks inside an actor. */
  async witness<Result>(check: () => Promise<Result>) {
    try {
      return await check()
    } catch (error) {
      this.violations.push(error)
      throw error
    }
  }

  unique(stem: string) {
    return `${stem}-${++this.#serial}`
  }

  git(...args: string[]) {
    return execFileSync('git', args, { cwd: this.folder, encoding: 'utf8', stdio: 'pipe' }).trimEnd()
  }

  commit() {
    this.git('add', '-A')
    this.git('commit', '-qm', 'By the user')
  }

  editProject(edits: Edits) {
    writeFiles(this.folder, edits)
    this.project = edited(this.project, edits)
  }

  /** The model of a plan that has taken in all of its journal. Callers take turns, since children run side by side. */
  follow(planId: string) {
    const model = this.#reading.then(() => this.modelOf(planId))
    this.#reading = model.catch(() => {})
    return model
  }

  async modelOf(planId: string) {
    const { store } = this.host
    let model = this.models.get(planId)
    if (!model) {
      model = new Model(this, planId)
      model.parentId = ((await store.read(planId)) as Entry).body.parent?.planId
      this.models.set(planId, model)
    }
    this.#findEditsAside(model, planId)
    for (const event of await store.events(planId, model.sequence, 10_000)) await model.take(event as JournalEvent)
    return model
  }

  /** The journal does not say when the last undo is over, so this is read from the record. */
  async undoingOf(planId: string) {
    return ((await this.host.store.read(planId)) as Entry).body.undoing?.reason
  }

  /** A move back that cannot checkpoint the sandbox sets it aside, with the edits in it, and goes on. */
  #findEditsAside(model: Model, planId: string) {
    const folder = asideOf(join(this.root, 'data'), planId)
    const edits = Object.entries(model.edits)
    if (edits.length === 0 || !existsSync(folder)) return
    const copies = readdirSync(folder).map((name) => readFiles(filesIn(join(folder, name))))
    if (copies.some((files) => edits.every(([path, content]) => files[path] === content))) model.edits = {}
  }

  #strikes(point: string) {
    const { fault } = this
    if (!fault || !this.isExposed || !point.includes(fault.at)) return undefined
    // A command passes dozens of the store's points, and only one or two of most others.
    const stride = /^(commit|store|apply)\./.test(fault.at)
      ? 1
      : /^(call|wait)\./.test(fault.at)
        ? 6
        : fault.at === 'undo.'
          ? 8
          : 3
    this.fault = fault.skip >= stride ? { ...fault, skip: fault.skip - stride } : undefined
    if (this.fault) return undefined
    this.call.isStruck = true
    this.note(`${fault.isCrash ? 'crash' : 'fault'} at ${point}`)
    return fault
  }
}
