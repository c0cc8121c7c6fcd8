import { addUsage, NO_USAGE, type Usage } from './budget.ts'
import { type Chain, type Decision, withoutTry } from './decisions.ts'
import type { Failure } from './failure.ts'
import type { Invariant } from './invariants.ts'
import type { Definition, JournalEvent, NewCheckpoint, PlannedStep } from './records.ts'
import { Trail } from './trail.ts'

export const LISTED_STEPS = 'builtin/steps'

type Event<Type> = Extract<JournalEvent, { type: Type }>

/** A finished step. Its output stays in the journal, at this sequence number. */
export interface Result {
  name: string
  sequence: number
  checkpointId: string
}

/** All that a rollback restores besides files. */
export interface Line {
  steps: Trail<PlannedStep>
  results: Trail<Result>
  /** The definition that listed these steps, or null if a strategist chose them. */
  listedBy: Definition | null
  decisions: Chain | null
  /** The decision that those made in steps hang from. */
  strategyId: string | null
}

export interface Checkpoint extends NewCheckpoint {
  createdAt: string
  line: Line
}

function emptyLine(decisions: Chain | null): Line {
  return { steps: Trail.of(), results: Trail.of(), listedBy: null, decisions, strategyId: null }
}

/** What a plan's journal adds up to. Each event costs the same, however long the journal is. */
export class History {
  /** The last event taken in. */
  sequence = 0
  definition!: Definition
  line: Line = emptyLine(null)
  invariants: Invariant[] = []
  /** What people have said. Going back does not unsay it. */
  readonly guidance: string[] = []
  readonly errors: Failure[] = []
  /** Oldest first, superseded ones included; and so are the decisions. */
  readonly checkpoints = new Map<string, Checkpoint>()
  readonly decisions = new Map<string, Decision>()
  /** By step name, over all tries. */
  readonly stepUsage = new Map<string, Usage>()
  #head: string | null = null
  #root: Chain | null = null
  #try: { name: string; startedAt: string; decisions: Chain | null } | undefined
  /** How far the line had come when the plan last went back from a checkpoint. */
  readonly #tips = new Map<string | null, Line>()

  /** Events that were taken in before are skipped. */
  add(events: JournalEvent[]): void {
    for (const event of events) {
      if (event.sequence !== this.sequence + 1) continue
      this.sequence = event.sequence
      this.#take(event)
    }
  }

  /** The live decisions that stay if the try that is under way is discarded. */
  get settledDecisions(): Chain | null {
    return this.#try ? withoutTry(this.line.decisions, this.#try.decisions) : this.line.decisions
  }

  /** A checkpoint and those that it came from, newest first. */
  *ancestry(from: string | null = this.#head): Generator<Checkpoint> {
    for (let each = this.#find(from); each; each = this.#find(each.parentId)) yield each
  }

  /** The same, oldest first. By default these are the live checkpoints. */
  lineage(from: string | null = this.#head): Checkpoint[] {
    return [...this.ancestry(from)].reverse()
  }

  #find(id: string | null): Checkpoint | undefined {
    return id === null ? undefined : this.checkpoints.get(id)
  }

  #take(event: JournalEvent): void {
    const { line } = this
    switch (event.type) {
      case 'plan.created':
      case 'action.reloaded':
        this.definition = { action: event.action, args: event.args, givenArgs: event.givenArgs }
        return
      case 'steps.planned': {
        const listedBy = event.listed ? this.definition : line.listedBy
        this.line = { ...line, listedBy, steps: line.steps.with(event.from, event.steps) }
        return
      }
      case 'step.started':
        this.#try = { name: event.name, startedAt: event.at, decisions: line.decisions }
        return
      case 'step.completed': {
        const { name, sequence, checkpointId } = event
        this.line = { ...line, results: line.results.with(event.stepIndex, [{ name, sequence, checkpointId }]) }
        return this.#endTry(event.at)
      }
      case 'step.discarded':
        if (this.#try) this.line = { ...line, decisions: this.settledDecisions }
        return this.#endTry(event.at)
      case 'usage.reported':
        return this.#spend(event.step, event.usage)
      case 'decision.created':
        return this.#decide(event)
      case 'checkpoint.created':
        return this.#checkpoint(event)
      case 'checkpoint.restored':
        return this.#goTo(event.checkpointId)
      case 'plan.replanned':
        return this.#goTo(null)
      case 'plan.corrected':
        return this.#correct(event)
      case 'plan.prompted':
        this.guidance.push(event.text)
        return
      case 'invariant.reconciled':
        this.invariants = event.invariants
        return
      case 'error.recorded':
        this.errors.push(event.error)
        // No one knows how long the try ran before its owner died.
        if (this.#try && event.error.category === 'interrupted') this.#try.startedAt = event.at
        return
      default:
    }
  }

  #endTry(at: string): void {
    if (this.#try) this.#spend(this.#try.name, { durationMs: Date.parse(at) - Date.parse(this.#try.startedAt) })
    this.#try = undefined
  }

  #spend(step: string | null, usage: Partial<Usage>): void {
    if (step !== null) this.stepUsage.set(step, addUsage(this.stepUsage.get(step) ?? NO_USAGE, usage))
  }

  #decide({ type: _type, sequence: _sequence, at: createdAt, ...made }: Event<'decision.created'>): void {
    const { line } = this
    const decision = { createdAt, earlier: line.decisions, ...made }
    const decisions = { decision, rest: line.decisions }
    const isStrategy = made.decisionType === 'strategy_choice' && made.stepIndex === undefined
    this.decisions.set(made.decisionId, decision)
    this.#root ??= decisions
    this.line = { ...line, decisions, strategyId: isStrategy ? made.decisionId : line.strategyId }
  }

  #checkpoint(event: Event<'checkpoint.created'>): void {
    const { checkpointId, kind, stepIndex, label, parentId, revision, conflicts, branch, child, at: createdAt } = event
    // What a stopped step left is saved after the event that stopped it, so its parent may no longer be the head.
    const left = parentId === this.#head ? undefined : (this.#tips.get(parentId) ?? this.#find(parentId)?.line)
    const line = left ?? this.line
    const checkpoint = {
      checkpointId,
      kind,
      stepIndex,
      label,
      parentId,
      revision,
      conflicts,
      branch,
      child,
      createdAt,
      line,
    }
    this.checkpoints.set(checkpointId, checkpoint)
    if (!event.superseded) this.#head = checkpointId
  }

  #correct({ decisionId, guidance, mode }: Event<'plan.corrected'>): void {
    this.guidance.push(guidance)
    const decision = this.decisions.get(decisionId)
    if (mode === 'append' || !decision) return
    this.#goTo(decision.checkpointId)
    const { steps, results } = this.line
    this.line = { ...this.line, steps: steps.with(results.length, []), decisions: decision.earlier ?? this.#root }
  }

  #goTo(checkpointId: string | null): void {
    this.#tips.set(this.#head, this.line)
    this.#head = checkpointId
    this.line = this.#find(checkpointId)?.line ?? emptyLine(this.#root)
  }
}
