import { MOVES, type Move, type PlanCommand } from '../model/command.ts'
import { hasFailed, isAtRest, isFinal, type Plan, positionOf } from '../model/plan.ts'
import { awaitsVerdict, isHeldForApproval, isStillWaiting } from '../model/waits.ts'
import type { Request } from './events.ts'
import { accepts } from './snapshot.ts'

export type { Move }

/** The moves that would do something now, each with its event in the chart. `reload` is `retry`'s option. */
export type LegalMoves = Partial<Record<Move | 'reload', Request['type']>>

type Way = Request['type'] | 'nothing'

/** The events that each move may stand for. The chart takes at most one of them. */
function waysOf(move: Move, plan: Plan): Way[] {
  const position = positionOf(plan)
  switch (move) {
    case 'strategize':
      if (position === 'strategize/complete') return ['nothing']
      return plan.phase === 'strategize' ? waysToGoOn(plan) : []
    case 'execute':
      if (position === 'execute/complete' || isHeldForApproval(plan) || plan.question !== null) return ['nothing']
      return plan.phase === 'apply' ? [] : waysToGoOn(plan)
    case 'apply':
      if (plan.state === 'applied') return ['nothing']
      return plan.phase === 'execute' ? ['ADVANCE'] : []
    default:
      return [move.toUpperCase() as Uppercase<typeof move>]
  }
}

/** A failed plan is never carried on in passing: that takes a retry or a resume. */
function waysToGoOn(plan: Plan): Way[] {
  return plan.state === 'paused' ? ['RESUME'] : ['START', 'ADVANCE']
}

/** The event that a move sends in this state; `'nothing'` if it is done already, and undefined if it is not legal. */
export function wayOf(move: Move, plan: Plan): Way | undefined {
  return waysOf(move, plan).find((way) => way === 'nothing' || accepts(plan, way))
}

/** How a plan at rest is carried on. The last three take a person, or time. */
export type NextMove = Extract<Move, 'execute' | 'apply' | 'retry' | 'resume'> | 'approve' | 'answer' | 'wait'

/** The one place that says which move carries a plan on. Undefined for one that is at work, or over. */
export function nextMove(plan: Plan): NextMove | undefined {
  if (isFinal(plan) || !isAtRest(plan)) return undefined
  if (hasFailed(plan)) return plan.error?.category === 'interrupted' ? 'resume' : 'retry'
  if (plan.question !== null) return 'answer'
  if (awaitsVerdict(plan)) return 'approve'
  if (plan.state === 'paused') return isStillWaiting(plan, Date.parse(plan.timestamps.updatedAt)) ? 'wait' : 'resume'
  return positionOf(plan) === 'execute/complete' ? 'apply' : 'execute'
}

/** That move as a command with no person behind it. It never approves a step or passes over a question. */
export function unattendedCommand(plan: Plan, reload = false): PlanCommand {
  const move = nextMove(plan)
  if (move === 'apply') return { name: 'apply', request: plan.applyRequest }
  if (move === 'retry' || (reload && hasFailed(plan))) return { name: 'retry', reload, fromStart: false }
  // `execute` also ends a pause, and does nothing if the plan has come to need a person since it was read.
  return { name: hasFailed(plan) || plan.phase === 'apply' ? 'resume' : 'execute' }
}

export function legalMoves(plan: Plan): LegalMoves {
  const ways = MOVES.map((move): [string, Way | undefined] => [move, wayOf(move, plan)])
  if (accepts(plan, 'RELOAD')) ways.push(['reload', 'RELOAD'])
  return Object.fromEntries(ways.filter(([, way]) => way && way !== 'nothing'))
}
