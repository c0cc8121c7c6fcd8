import { ALLOWANCE, type Variant } from './samples.ts'

export type Phase = 'strategize' | 'execute' | 'apply'
export type Files = Record<string, string>

const QUEUED = ['waiting', 'starting', 'checking', 'undoing']
const PROCESSING = ['working', 'finishing', 'backoff', 'committing']
const INTERVENTIONS = ['retry', 'resume', 'rollback', 'replan', 'cancel']

interface Checkpoint {
  kind: string
  files: Files
  finished: number
  steps: number
  parent: Checkpoint | null
}

/** What a plan and its files should be like. It shares no code with the chart or the runtime. */
export class Model {
  readonly variant: Variant
  phase: Phase = 'strategize'
  /** The state, or the substate of one that is queued or processing. */
  spot = 'waiting'
  activity: string | null = null
  attempt = 1
  /** Whether execute is to follow strategize unasked. */
  goesOn = false
  /** The last command that started work asked only for the validations. */
  onlyValidates = false
  steps = 0
  finished = 0
  isRunning = false
  approval: 'none' | 'asked' | 'given' = 'none'
  /** What a paused plan waits for, if that is neither a command nor the approval of a held step. */
  awaits: 'answer' | 'children' | 'signal' | 'approval' | null = null
  /** The next step has opened a wait. */
  hasWaited = false
  tries = 0
  /** A call has differed, and has yet to be dropped. */
  hasDiverged = false
  hasDropped = false
  hasUndos = false
  /** The move whose undos are owed. */
  undoing: string | null = null
  retries = 0
  /** A retry has been granted, and is not yet due. */
  isBackingOff = false
  /** Its owner died in a backoff, which recovery has to wait out. */
  owesBackoff = false
  fixes = 0
  hasHeldChild = false
  isPushed = false
  tokens = 0
  maxTokens = ALLOWANCE
  cost = 0
  /** What people have said. */
  readonly guidance: string[] = []
  /** How often the plan has gone back. */
  era = 0
  /** Every start of a step. */
  readonly runs: { step: number; era: number; guidance: string[] }[] = []
  readonly errors: { errorCategory: string; errorPhase: Phase; retryCount: number }[] = []
  readonly hostKeys: Record<string, number> = {}

  /** Oldest first. Those of stopped steps, which are never live, are only counted. */
  readonly checkpoints: Checkpoint[] = []
  partials = 0
  /** Apply is validating a merge with the project, which it has put in the sandbox. */
  holdsMerge = false
  /** Execute has opened the sandbox, which may differ from the last checkpoint. */
  isWriting = false
  head: Checkpoint | null = null
  /** The files that it applies to, which for a child are its parent's. */
  project: Files = { 'README.md': 'hello\n' }
  edits = 0

  /** What the journal should tell of. */
  readonly positions = ['strategize/queued']
  readonly interventions: string[] = []
  warnings = 0

  constructor(variant: Variant) {
    this.variant = variant
  }

  get state() {
    return QUEUED.includes(this.spot) ? 'queued' : PROCESSING.includes(this.spot) ? 'processing' : this.spot
  }

  get place() {
    const inner =
      this.spot === 'waiting'
        ? [this.activity ?? 'idle']
        : this.is('execute/working', 'apply/working')
          ? [this.activity]
          : []
    return `${this.phase}/${[...new Set([this.state, this.spot]), ...inner].join('.')}`
  }

  get isAtWork() {
    return this.spot !== 'waiting' && this.state !== this.spot
  }

  get isFinal() {
    return this.is('applied', 'cancelled')
  }

  get isSpent() {
    return this.tokens >= this.maxTokens
  }

  /** Takes spots and activities, such as `paused`, or ones of a certain phase, such as `apply/validating`. */
  is(...names: string[]) {
    const own = this.isBackingOff || !this.activity ? [this.spot] : [this.spot, this.activity]
    return own.some((name) => names.includes(name) || names.includes(`${this.phase}/${name}`))
  }

  /** What work begins with in a spot. */
  #firstActivity(spot: string, phase: Phase) {
    if (['checking', 'committing', 'undoing'].includes(spot)) return spot
    if (spot === 'finishing') return 'stepping'
    if (spot !== 'working') return null
    const apply = this.variant.hasProject ? 'locking' : 'validating'
    return { strategize: 'strategizing', execute: 'preparing', apply }[phase]
  }

  go(spot: string, phase = this.phase) {
    const isUndone = this.undoing !== null || (this.hasUndos && spot !== 'starting')
    if (this.spot === 'errored' && this.phase !== 'strategize' && !isUndone && !this.onlyValidates) this.warnings++
    if (!PROCESSING.includes(spot)) {
      this.dropTry()
      this.isWriting = false
    }
    if (this.holdsMerge && spot !== 'committing') this.partials++
    this.holdsMerge = false
    if (spot !== 'finishing') this.isBackingOff = false
    Object.assign(this, { spot, phase, awaits: null, activity: this.#firstActivity(spot, phase) })
    const position = `${phase}/${this.state}`
    if (position !== this.positions.at(-1)) this.positions.push(position)
  }

  dropTry() {
    if (this.isRunning && this.variant.hasProject) this.partials++
    this.isRunning = false
  }

  /** Sends the plan to the gate, as the named command does. */
  start(command: string, phase = this.phase) {
    if (INTERVENTIONS.includes(command)) this.interventions.push(command)
    else if (this.is('paused') && command !== 'validate') this.interventions.push('resume')
    if (command === 'retry') this.attempt++
    if (command === 'retry' && this.errors.at(-1)?.errorCategory === 'validation') this.fixes = 0
    this.owesBackoff = false
    if (this.approval === 'asked') this.approval = 'given'
    this.goesOn = command === 'execute' || (command !== 'strategize' && this.variant.profile !== 'manual')
    this.retries = 0
    this.onlyValidates ||= command === 'validate'
    this.go('starting', phase)
    this.onlyValidates = command === 'validate'
  }

  fail(errorCategory: string, spot = 'errored') {
    this.errors.push({ errorCategory, errorPhase: this.phase, retryCount: this.retries })
    // A worker that fails by itself puts the plan's own files back.
    if (errorCategory !== 'interrupted') this.holdsMerge = false
    this.go(spot)
  }

  /** Goes on to what is left of execute, with the sandbox ready. */
  carryOn() {
    if (this.finished < this.steps) this.#startStep()
    else if (this.variant.validations === 'in execute') this.activity = 'validating'
    else this.finishExecute()
  }

  finishExecute() {
    this.go('complete')
    if (this.variant.profile === 'auto') this.go('checking', 'apply')
  }

  #startStep() {
    if (this.isSpent) return this.fail('budget')
    const isGated = this.variant.profile === 'review' || this.variant.gatedStep === this.finished
    if (isGated && this.approval !== 'given') {
      this.approval = 'asked'
      return this.go('paused')
    }
    this.runs.push({ step: this.finished, era: this.era, guidance: [...this.guidance] })
    this.isRunning = true
    this.activity = 'stepping'
    this.hasUndos ||= Boolean(this.variant.hasUndo)
    // A new call is progress.
    if (++this.tries === 1 && this.variant.hasCalls) this.retries = 0
  }

  /** Each run writes something of its own, so a file shows which run it came from. */
  get written(): Files {
    return { [`step-${this.runs.at(-1)?.step}.txt`]: `run ${this.runs.length}` }
  }

  finishStep() {
    Object.assign(this, { finished: this.finished + 1, isRunning: false, approval: 'none', retries: 0 })
    Object.assign(this, { tries: 0, hasWaited: false })
    this.cost++
    this.save('step', this.written)
  }

  save(kind: string, changes: Files) {
    const { finished, steps, head: parent } = this
    this.head = { kind, files: { ...parent?.files, ...changes }, finished, steps, parent }
    this.checkpoints.push(this.head)
  }

  /** The checkpoint and those that it came from, oldest first. */
  lineage(checkpoint = this.head): Checkpoint[] {
    return checkpoint ? [...this.lineage(checkpoint.parent), checkpoint] : []
  }

  goBack(command: string, phase: Phase, head: Checkpoint | null) {
    this.interventions.push(command)
    this.go('waiting', phase)
    if (this.variant.hasProject && (this.head ?? head)) this.activity = 'restoring'
    this.fixes = 0
    Object.assign(this, { head, finished: head?.finished ?? 0, steps: head?.steps ?? 0, approval: 'none', retries: 0 })
    Object.assign(this, { tries: 0, hasWaited: false, hasDiverged: false })
    this.era++
    if (this.hasUndos) this.undo(command)
  }

  undo(move: string) {
    this.go('undoing')
    this.undoing = move
  }

  /** Words that no one has said before, so that a step's guidance shows where it came from. */
  get words() {
    return `Remark ${this.guidance.length}`
  }

  prompt() {
    this.interventions.push('prompt')
    this.guidance.push(this.words)
    if (this.awaits === 'answer') this.awaits = null
  }

  extend() {
    this.interventions.push('extend')
    this.steps++
    this.fixes = 0
    this.retries = 0
    this.go('waiting', 'execute')
  }

  /** Someone else changes the project. */
  editProject(): Files {
    const edit = { 'theirs.txt': `edit ${++this.edits}` }
    this.project = { ...this.project, ...edit }
    return edit
  }
}
