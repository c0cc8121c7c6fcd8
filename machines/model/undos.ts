import type { Step } from './action.ts'
import type { Trail } from './trail.ts'

export type UndoReason = 'rollback' | 'replan' | 'correct' | 'retry' | 'cancel' | 'dropped calls' | 'undo'

/** Set on a plan from a move back until all that the move left behind has been undone. */
export interface Undoing {
  reason: Exclude<UndoReason, 'undo'>
  /** They are passed over, with a warning. */
  skip: boolean
}

/** Something that was done outside the sandbox, by a step that has an undo, or by a child plan that may have one. */
export type Deed = {
  /** Unique within a plan. */
  name: string
  sequence: number
  stepIndex: number
} & (
  | { kind: 'start'; step: Step; idempotencyKey: string }
  /** Its name is its idempotency key. */
  | { kind: 'call'; start: Start; callName: string }
  | { kind: 'finish'; start: Start; checkpointId: string }
  /** Its name is the child's id. */
  | { kind: 'child' }
)

export type Start = Extract<Deed, { kind: 'start' }>

/** The name of the deed of finishing a step. A fork can work it out, since checkpoints keep their ids. */
export function finishName(checkpointId: string): string {
  return `finish ${checkpointId}`
}

/** One run of a step's undo. */
export interface StepUndo {
  start: Start
  /** Set if the step had finished. */
  finish?: Extract<Deed, { kind: 'finish' }>
  /** The newest first. */
  calls: Extract<Deed, { kind: 'call' }>[]
  /** The names of all that it takes back. */
  deeds: string[]
}

/** Newest first. However many tries a step has had, it is undone once. A child is given by its id. */
export function undosOf(deeds: Deed[]): (StepUndo | string)[] {
  const undos = new Map<string, StepUndo | string>()
  for (const deed of deeds.toSorted((a, b) => b.sequence - a.sequence)) {
    if (deed.kind === 'child') {
      undos.set(deed.name, deed.name)
      continue
    }
    const start = deed.kind === 'start' ? deed : deed.start
    const id = `${start.stepIndex} ${start.step.name}`
    const undo = (undos.get(id) as StepUndo | undefined) ?? { start, calls: [], deeds: [] }
    undos.set(id, undo)
    undo.deeds.push(deed.name)
    if (deed.kind === 'call') undo.calls.push(deed)
    if (deed.kind === 'finish') undo.finish ??= deed
  }
  return [...undos.values()]
}

/** Which deeds a plan has left behind and has yet to undo, and which it has undone. */
export class Ledger {
  owed: Deed[] = []
  readonly undone = new Set<string>()
  /** The deeds of each undo that was skipped because a fork relied on it. */
  leftToForks: Deed[][] = []
  /** Where the result of each call is, and the output of each step that failed, by its idempotency key. */
  readonly results = new Map<string, number>()

  /** What would be owed after a move from one line of deeds to another. */
  owedAfter(from: Trail<Deed>, to: Trail<Deed>): Deed[] {
    const left = new Map([...this.owed, ...from.slice(from.sharedWith(to))].map((deed) => [deed.name, deed]))
    return [...left.values()].filter(({ name }) => !to.find(name) && !this.undone.has(name))
  }

  /** What was skipped is still there, so a rollback may go forward over it. */
  settle(names: string[], skipped: boolean, heir?: string): void {
    const settled = new Set(names)
    const left = this.leftToForks.map((deeds) => deeds.filter(({ name }) => !settled.has(name)))
    if (heir) left.push(this.owed.filter(({ name }) => settled.has(name)))
    this.leftToForks = left.filter((deeds) => deeds.length > 0)
    this.owed = this.owed.filter(({ name }) => !settled.has(name))
    if (!skipped) for (const name of names) this.undone.add(name)
  }
}
