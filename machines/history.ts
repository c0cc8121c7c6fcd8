import type { Failure } from './failure.ts'
import type { Invariant } from './invariants.ts'
import type { Definition, JournalEvent, NewCheckpoint, PlannedStep } from './records.ts'
import { Trail } from './trail.ts'

export const LISTED_STEPS = 'builtin/steps'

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
}

export interface Checkpoint extends NewCheckpoint {
  createdAt: string
  line: Line
}

function emptyLine(): Line {
  return { steps: Trail.of(), results: Trail.of(), listedBy: null }
}

/** What a plan's journal adds up to. Each event costs the same, however long the journal is. */
export class History {
  /** The last event taken in. */
  sequence = 0
  definition!: Definition
  line: Line = emptyLine()
  invariants: Invariant[] = []
  readonly errors: Failure[] = []
  /** Oldest first, superseded ones included. */
  readonly checkpoints = new Map<string, Checkpoint>()
  #head: string | null = null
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

  /** The head and those that it came from, oldest first. */
  lineage(from: string | null = this.#head): Checkpoint[] {
    const live: Checkpoint[] = []
    for (let each = this.#find(from); each; each = this.#find(each.parentId)) live.push(each)
    return live.reverse()
  }

  #find(id: string | null): Checkpoint | undefined {
    return id === null ? undefined : this.checkpoints.get(id)
  }

  #take(event: JournalEvent): void {
    const { line } = this
    switch (event.type) {
      case 'plan.created':
      case 'action.reloaded':
        this.definition = { action: event.action, args: event.args, givenArgs: event.givenArgs, file: event.file }
        return
      case 'steps.planned': {
        const listedBy = event.listed ? this.definition : line.listedBy
        this.line = { ...line, listedBy, steps: line.steps.with(event.from, event.steps) }
        return
      }
      case 'step.completed': {
        const { name, sequence, checkpointId } = event
        this.line = { ...line, results: line.results.with(event.stepIndex, [{ name, sequence, checkpointId }]) }
        return
      }
      case 'checkpoint.created': {
        const { type: _type, sequence: _sequence, at: createdAt, superseded, ...checkpoint } = event
        this.checkpoints.set(checkpoint.checkpointId, {
          ...checkpoint,
          createdAt,
          line: this.#lineAfter(event.parentId),
        })
        if (!superseded) this.#head = checkpoint.checkpointId
        return
      }
      case 'checkpoint.restored':
        return this.#goTo(event.checkpointId)
      case 'plan.replanned':
        return this.#goTo(null)
      case 'invariant.reconciled':
        this.invariants = event.invariants
        return
      case 'error.recorded':
        this.errors.push(event.error)
        return
      default:
    }
  }

  /** What a stopped step left is saved after the event that stopped it, so its parent may no longer be the head. */
  #lineAfter(parentId: string | null): Line {
    if (parentId === this.#head) return this.line
    return this.#tips.get(parentId) ?? this.#find(parentId)?.line ?? this.line
  }

  #goTo(checkpointId: string | null): void {
    this.#tips.set(this.#head, this.line)
    this.#head = checkpointId
    this.line = this.#find(checkpointId)?.line ?? emptyLine()
  }
}
