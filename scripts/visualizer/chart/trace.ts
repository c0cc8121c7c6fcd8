import type { JournalEvent, PlanView } from '../../../index.ts'
import type { Phase, Simulation } from '../../../machines/index.ts'

type Entry = Simulation['records'][number]
export type Check = Extract<JournalEvent, { type: 'preflight.checked' }>['checks'][number]
export type Place = Pick<PlanView, 'phase' | 'state' | 'substate'>

/** Where a plan has been, in terms of the picture's boxes. */
export interface Trace {
  /** Oldest first. The last is where it is. */
  path: string[]
  /** Each is two boxes, with a space between them. */
  hops: Set<string>
  /** The last verdicts of each phase's gate. */
  verdicts: Partial<Record<Phase, Check[]>>
}

/** The picture has a box for each state, and one more for the gate, which is a substate of `queued`. */
export function boxOf(id: string): string {
  const [phase, state, substate] = id.split('/')
  return `${phase}/${substate === 'checking' ? 'gate' : state}`
}

export function idOf({ phase, state, substate }: Place): string {
  return [phase, state, substate].filter(Boolean).join('/')
}

/** A plan that goes back may land where an arrow leads too, but it has not come along that arrow. */
const JUMPS: Entry['type'][] = ['checkpoint.restored', 'plan.replanned', 'plan.corrected']

/** `now` adds what the journal does not hold: a wait at the gate, or an owner that has died. */
export function traceOf(records: readonly Entry[], now?: Place): Trace {
  const trace: Trace = { path: ['strategize/queued'], hops: new Set(), verdicts: {} }
  let isJumping = false

  function visit(box: string): void {
    const from = trace.path.at(-1)
    if (from === box) return
    if (!(isJumping && box.endsWith('/queued'))) trace.hops.add(`${from} ${box}`)
    isJumping = false
    trace.path.push(box)
  }

  for (const record of records) {
    isJumping ||= JUMPS.includes(record.type)
    if (record.type === 'plan.state_changed') visit(record.to)
    if (record.type !== 'preflight.checked') continue
    const phase = trace.path.at(-1)?.split('/')[0] as Phase
    trace.verdicts[phase] = record.checks
    visit(`${phase}/gate`)
  }
  if (now) visit(boxOf(idOf(now)))
  return trace
}
