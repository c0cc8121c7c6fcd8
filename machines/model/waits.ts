import type { Json } from './json.ts'
import type { Plan } from './plan.ts'

export interface Verdict {
  approved: boolean
  by: string | null
  reason: string | null
}

/** What a plan is waiting for: inside a step, or before a step that is held. */
export interface Wait {
  reason: 'timer' | 'signal' | 'approval'
  /** The call that waits. A held step has none. */
  callId?: string
  /** Of what is waited for. A wait with another digest is another wait. */
  digest: string
  /** In milliseconds since 1970. */
  until?: number
  signal?: string
  /** All that is being approved. */
  details?: Json
  /** Its signal has come, or its sleep was ended. */
  isOver?: true
  verdict?: Verdict
  /** Set while it is sat out in place: when that began. */
  since?: number
}

/** At rest for a time, a signal or a verdict that has not come. No `resume` cuts that short. */
export function isStillWaiting({ state, pausedFor, wait, wakeAt = Infinity }: Plan, now: number): boolean {
  return state === 'paused' && pausedFor === wait?.reason && wait.callId !== undefined && now < wakeAt
}

/** Paused before a step, which a plain `resume` approves. */
export function isHeldForApproval({ state, pausedFor, wait, wakeAt }: Plan): boolean {
  return state === 'paused' && pausedFor === 'approval' && wait?.callId === undefined && wakeAt === undefined
}

export function awaitsVerdict({ state, pausedFor, wakeAt }: Plan): boolean {
  return state === 'paused' && pausedFor === 'approval' && wakeAt === undefined
}

/** The id of the approval or the question that is open. One from format 1 is known by the checkpoint before it. */
export function openRequest(plan: Plan): string | null {
  const isOpen = awaitsVerdict(plan) || plan.question !== null
  return isOpen ? (plan.requestId ?? plan.head?.id ?? plan.rootDecisionId) : null
}

interface Signal {
  sequence: number
  at: number
}

/** The signals that a plan has been sent. Their payloads stay in the journal. */
export class Signals {
  /** By name, oldest first: those that no wait has taken. */
  readonly #pending = new Map<string, Signal[]>()
  readonly #taken = new Map<number, Signal & { name: string }>()
  readonly #names = new Map<number, string>()
  readonly #ids = new Set<string>()

  get pendingCount(): number {
    return this.#names.size - this.#taken.size
  }

  has(id: string): boolean {
    return this.#ids.has(id)
  }

  /** The oldest of this name, if it came in time. */
  next(name: string, until = Infinity): number | undefined {
    const first = this.#pending.get(name)?.[0]
    return first && first.at <= until ? first.sequence : undefined
  }

  add(name: string, id: string | null, signal: Signal): void {
    if (id !== null) this.#ids.add(id)
    this.#names.set(signal.sequence, name)
    this.#pending.set(name, [...(this.#pending.get(name) ?? []), signal])
  }

  take(sequence: number): void {
    const name = this.#names.get(sequence) ?? ''
    const pending = this.#pending.get(name) ?? []
    const signal = pending.find((each) => each.sequence === sequence)
    if (signal) this.#taken.set(sequence, { ...signal, name })
    this.#pending.set(
      name,
      pending.filter((each) => each !== signal),
    )
  }

  giveBack(sequence: number): void {
    const signal = this.#taken.get(sequence)
    if (!signal) return
    this.#taken.delete(sequence)
    const pending = [...(this.#pending.get(signal.name) ?? []), signal]
    this.#pending.set(
      signal.name,
      pending.sort((a, b) => a.sequence - b.sequence),
    )
  }
}
