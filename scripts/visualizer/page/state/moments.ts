import type { JournalEvent } from '../../../../index.ts'
import type { Detail } from '../../protocol.ts'
import { type Line, lineOf } from './moment-lines.ts'

/** One line of the timeline. */
export interface Moment extends Line {
  /** The sequence number of its first event. */
  id: number
  /** The chart shows the journal up to this event. */
  sequence: number
  at: string
  /** The checkpoint that it made, and the one that those files started from. */
  checkpoint?: { id: string; parentId: string | null }
  /** The checkpoint that holds the files as they were then. */
  filesId: string | null
  isSuperseded: boolean
  /** For what happened inside a step: that step's line, which opens into it. */
  step?: Moment
  /** For a step: how many calls and waits it has made. Unset if nothing happened inside it. */
  calls?: number
  /** For a call. */
  callId?: string
}

type EventOf<Type> = Extract<JournalEvent, { type: Type }>

const CALLS = ['call.recorded', 'wait.opened']
const INSIDE_A_STEP = [...CALLS, 'approval.decided', 'signal.received']

/** A try shares a line with the checkpoint that it ends in, and with the tries that go on after its waits. */
class Timeline {
  readonly moments: Moment[] = []
  readonly #superseded: Set<string>
  #headId: string | null = null
  #step: Moment | undefined
  #wait: Moment | undefined
  /** Calls that wrote no files, and so last or go with the next checkpoint. */
  #loose: Moment[] = []

  constructor(superseded: Set<string>) {
    this.#superseded = superseded
  }

  take(event: JournalEvent): void {
    this.#follow(event)
    if (event.type === 'checkpoint.created') return this.#checkpoint(event)
    if (event.type === 'call.recorded') return this.#call(event)
    if (this.#wait && isStopOrStart(event)) return
    const [last, moment] = [this.moments.at(-1), this.#add(event)]
    if (event.type === 'step.started') this.#step = moment
    if (event.type === 'wait.opened' && this.#step) this.#wait = moment
    // What was committed with a change of state is shown in the state that it led to.
    const isCause = !moment && event.type === 'plan.state_changed' && last?.at === event.at
    if (isCause && last.mark !== 'gate' && last.mark !== 'processing') last.sequence = event.sequence
  }

  /** Keeps track of which files, step and calls are live. */
  #follow(event: JournalEvent): void {
    if (event.type === 'checkpoint.restored' || event.type === 'plan.replanned') {
      this.#headId = event.type === 'plan.replanned' ? null : event.checkpointId
      this.#drop(0)
      this.#stop()
    } else if (event.type === 'calls.dropped') {
      this.#headId = event.checkpointId ?? this.#headId
      this.#drop(this.#loose.findIndex(({ callId }) => callId === event.from))
    } else if (event.type === 'step.discarded' && event.try !== null) {
      if (!this.#wait) this.#stop()
      else if (this.#step) this.#step.mark = 'paused'
    } else if (event.type === 'step.started' && this.#step && event.name === this.#step.title) {
      this.#step.mark = 'processing'
    } else if (event.type === 'step.started' || event.type === 'error.recorded') {
      if (this.#wait) this.#stop()
    } else if (event.type === 'plan.state_changed' && event.to.endsWith('/cancelled')) this.#stop()
  }

  #drop(from: number): void {
    for (const call of this.#loose.splice(Math.max(0, from))) call.isSuperseded = true
  }

  #stop(): void {
    if (this.#step) Object.assign(this.#step, { mark: 'cancelled', note: `${this.#step.note}, did not finish` })
    this.#step = this.#wait = undefined
  }

  #add(event: JournalEvent): Moment | undefined {
    const line = lineOf(event)
    if (!line) return undefined
    const { sequence, at } = event
    const isSuperseded = this.#superseded.has(event.type === 'decision.created' ? event.decisionId : `${this.#headId}`)
    const step = INSIDE_A_STEP.includes(event.type) ? this.#step : undefined
    if (step) step.calls = (step.calls ?? 0) + Number(CALLS.includes(event.type))
    this.moments.push({ ...line, id: sequence, sequence, at, filesId: this.#headId, isSuperseded, step })
    return this.moments.at(-1)
  }

  /** A wait is a call too, and has had its line since it opened. */
  #call(event: EventOf<'call.recorded'>): void {
    const isWait = this.#wait?.title === event.name
    const call = (isWait ? this.#wait : this.#add(event)) as Moment
    if (isWait) this.#wait = undefined
    call.callId = event.callId
    if (!event.hasFiles && event.stepIndex !== null) this.#loose.push(call)
  }

  #checkpoint(event: EventOf<'checkpoint.created'>): void {
    const { checkpointId: id, kind } = event
    const isSuperseded = this.#superseded.has(id)
    const step = kind === 'step' ? this.#step : undefined
    const maker = step ?? (kind === 'call' && this.moments.at(-1)?.callId ? this.moments.at(-1) : this.#add(event))
    // A step's changes are counted from where it began, and so include those of its calls.
    const parentId = step?.filesId ?? event.parentId
    Object.assign(maker as Moment, { mark: 'checkpoint', checkpoint: { id, parentId }, filesId: id, isSuperseded })
    if (step) this.#step = this.#wait = undefined
    if (event.superseded) return
    this.#headId = id
    for (const call of this.#loose.splice(0)) call.isSuperseded = isSuperseded
  }
}

/** A wait ends a try and starts another, which is not news. */
function isStopOrStart(event: JournalEvent): boolean {
  if (event.type === 'preflight.checked') return event.checks.every(({ passed }) => passed)
  return event.type === 'plan.state_changed' || event.type === 'step.started'
}

export function momentsOf({ events, superseded, titles }: Detail): Moment[] {
  const timeline = new Timeline(new Set(superseded))
  for (const event of events) timeline.take(event)
  const tools = new Map(Object.entries(titles))
  for (const moment of timeline.moments.filter(({ step }) => step)) {
    // The calls about a tool's approval have a word or two besides its id.
    const id = moment.title.split(' ').find((word) => tools.has(word))
    if (id) moment.title = moment.title.slice(moment.title.indexOf(id)).replace(id, () => `${tools.get(id)}`)
  }
  return timeline.moments
}
