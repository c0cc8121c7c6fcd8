import { addUsage, NO_USAGE, type Usage } from './budget.ts'
import type { Call } from './calls.ts'
import { type Chain, type Decision, filterDecisions } from './decisions.ts'
import type { Failure } from './failure.ts'
import { INVARIANT_REVIEW, type Invariant } from './invariants.ts'
import { amendLine, deedsWith, emptyLine, keptCalls, type Line, NO_CALLS, withCall, withDeed } from './line.ts'
import type { Definition, JournalEvent, NewCheckpoint } from './records.ts'
import { Trail } from './trail.ts'
import { finishName, Ledger } from './undos.ts'
import { Signals } from './waits.ts'

export const LISTED_STEPS = 'builtin/steps'

type Event<Type> = Extract<JournalEvent, { type: Type }>

export interface Checkpoint extends NewCheckpoint {
  createdAt: string
  line: Line
}

/** What a plan's journal adds up to. Each event costs the same, however long the journal is. */
export class History {
  /** The last event taken in. */
  sequence = 0
  definition!: Definition
  line: Line = emptyLine(null)
  invariants: Invariant[] = []
  /** Those that were in force when the `invariant_actor` last passed the work. */
  judgedInvariants: Invariant[] = []
  /** What people have said. Going back does not unsay it. */
  readonly guidance: string[] = []
  readonly errors: Failure[] = []
  /** Oldest first, superseded ones included; and so are the decisions. */
  readonly checkpoints = new Map<string, Checkpoint>()
  readonly decisions = new Map<string, Decision>()
  /** By step name, over all tries. */
  readonly stepUsage = new Map<string, Usage>()
  readonly signals = new Signals()
  readonly ledger = new Ledger()
  /** Those of a strategist that has not finished. */
  strategyCalls: Trail<Call> = NO_CALLS
  #head: string | null = null
  #root: Chain | null = null
  /** `decisions` are those that stay if it is discarded. */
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
    return this.#try ? this.#try.decisions : this.line.decisions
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
        return this.#define(event)
      case 'steps.planned': {
        const listedBy = event.listed ? this.definition : event.edited ? null : line.listedBy
        this.line = { ...line, listedBy, steps: line.steps.with(event.from, event.steps) }
        return
      }
      case 'step.started':
        this.#try = { name: event.name, startedAt: event.at, decisions: line.decisions }
        // An unfinished step may have been replaced, and its undo is not this one's.
        if (line.start && line.start.step.name !== event.name) this.line = { ...line, start: undefined }
        return
      case 'step.completed':
        return this.#finish(event)
      case 'step.rejected': {
        const [rejected, ...later] = line.steps.slice(event.stepIndex)
        const name = rejected?.name ?? ''
        this.line = { ...line, steps: line.steps.with(event.stepIndex, later), rejected: [...line.rejected, name] }
        return
      }
      case 'step.undoable': {
        const { stepIndex, idempotencyKey, sequence } = event
        if (event.output !== undefined) this.ledger.results.set(idempotencyKey, sequence)
        const step = line.steps.at(stepIndex) ?? { name: '' }
        const start = {
          kind: 'start',
          name: `start ${idempotencyKey}`,
          sequence,
          stepIndex,
          step,
          idempotencyKey,
        } as const
        this.line = withDeed({ ...line, start }, start)
        return
      }
      case 'call.started': {
        const { start } = line
        const { idempotencyKey: name, name: callName, sequence } = event
        if (start)
          this.line = withDeed(line, { kind: 'call', name, sequence, stepIndex: start.stepIndex, start, callName })
        return
      }
      case 'call.recorded':
      case 'call.voided':
        return this.#call(event)
      case 'calls.dropped':
        return this.#drop(event)
      case 'signal.received':
        return this.signals.add(event.name, event.signalId, { sequence: event.sequence, at: Date.parse(event.at) })
      case 'undo.requested':
        if (event.reason === 'cancel') this.#leaveFor({ ...line, deeds: Trail.of(), start: undefined })
        return
      case 'undo.completed':
        return this.ledger.settle(event.deeds, event.skipped, event.heir)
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
      case 'validation.checked':
        if (event.passed && event.name === INVARIANT_REVIEW) this.judgedInvariants = this.invariants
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

  #define({ action, args, givenArgs }: Definition): void {
    const briefOf = (definition?: Definition): string =>
      JSON.stringify([{ ...definition?.action, budget: null, retry: null }, definition?.args])
    const next = { action, args, givenArgs }
    if (this.strategyCalls.length > 0 && briefOf(next) !== briefOf(this.definition)) this.strategyCalls = NO_CALLS
    this.definition = next
  }

  #finish({ name, sequence, checkpointId, stepIndex, at }: Event<'step.completed'>): void {
    const { results, calls, start } = this.line
    const finished = results.with(stepIndex, [{ name, sequence, checkpointId, calls }])
    this.line = amendLine(this.line, { results: finished, calls: NO_CALLS, caller: undefined, start: undefined })
    if (start) {
      this.line = withDeed(this.line, {
        kind: 'finish',
        name: finishName(checkpointId),
        sequence,
        stepIndex,
        start,
        checkpointId,
      })
    }
    this.#endTry(at)
  }

  #call(event: Event<'call.recorded' | 'call.voided'>): void {
    const { line } = this
    const { callId: name, sequence, stepIndex } = event
    const after = this.#head
    let call: Call = { name, sequence, after, digest: '', idempotencyKey: '', status: 'void', hasFiles: false }
    if (event.type === 'call.recorded') {
      const { digest, idempotencyKey, signal, hasFiles, error } = event
      call = { name, sequence, after, digest, idempotencyKey, signal, hasFiles, status: error ? 'failed' : 'done' }
      if (signal !== undefined) this.signals.take(signal)
      if (line.start) this.ledger.results.set(idempotencyKey, sequence)
    }
    if (stepIndex === null) this.strategyCalls = withCall(this.strategyCalls, call)
    else this.line = amendLine(line, { calls: withCall(line.calls, call), caller: line.steps.at(stepIndex) })
  }

  #drop({ stepIndex, from, checkpointId }: Event<'calls.dropped'>): void {
    const calls = stepIndex === null ? this.strategyCalls : this.line.calls
    const count = keptCalls(calls, from)
    const [kept, dropped] = [Trail.of(calls.slice(0, count)), calls.slice(count)]
    if (stepIndex === null) {
      this.strategyCalls = kept
      return
    }
    for (const { signal } of dropped) if (signal !== undefined) this.signals.giveBack(signal)
    const ids = new Set(dropped.map(({ name }) => name))
    const decisions = filterDecisions(
      this.line.decisions,
      (made) => made.stepIndex !== stepIndex || !ids.has(made.call ?? ''),
    )
    const merged = new Set(this.lineage(checkpointId).map(({ child }) => child?.planId))
    const deeds = deedsWith(this.line, kept)
      .slice()
      .filter(({ kind, name }) => kind !== 'child' || merged.has(name))
    this.#tips.set(this.#head, this.line)
    this.#head = checkpointId
    this.#leaveFor({ ...this.line, calls: kept, decisions, deeds: Trail.of(deeds) })
  }

  /** What was done on the line that is left, and not on this one, is now to be undone. */
  #leaveFor(line: Line): void {
    this.ledger.owed = this.ledger.owedAfter(this.line.deeds, line.deeds)
    this.line = line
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
    if (isStrategy) this.strategyCalls = NO_CALLS
    if (this.#try && (made.stepIndex === undefined || made.call !== undefined)) {
      this.#try.decisions = this.#try.decisions === line.decisions ? decisions : { decision, rest: this.#try.decisions }
    }
    this.line = amendLine(line, { decisions, strategyId: isStrategy ? made.decisionId : line.strategyId })
  }

  #checkpoint(event: Event<'checkpoint.created'>): void {
    const { checkpointId, kind, stepIndex, label, parentId, revision, conflicts, branch, child, at: createdAt } = event
    // What a stopped step left is saved after the event that stopped it, so its parent may no longer be the head.
    const left = parentId === this.#head ? undefined : (this.#tips.get(parentId) ?? this.#find(parentId)?.line)
    if (child) {
      this.line = withDeed(this.line, {
        kind: 'child',
        name: child.planId,
        sequence: event.sequence,
        stepIndex: stepIndex ?? 0,
      })
    }
    // What a step decides outside its calls, it decides again when it is replayed.
    const line = left ?? (kind === 'call' ? { ...this.line, decisions: this.settledDecisions } : this.line)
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
    this.strategyCalls = NO_CALLS
    const decision = this.decisions.get(decisionId)
    if (mode === 'append' || !decision) return
    this.#goTo(decision.checkpointId)
    const { steps, results } = this.line
    this.line = { ...this.line, steps: steps.with(results.length, []), decisions: decision.earlier ?? this.#root }
  }

  #goTo(checkpointId: string | null): void {
    this.#tips.set(this.#head, this.line)
    this.#head = checkpointId
    this.strategyCalls = NO_CALLS
    this.#leaveFor(this.#find(checkpointId)?.line ?? emptyLine(this.#root))
  }
}
