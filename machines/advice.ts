import type { ErrorCategory } from './errors.ts'
import type { Failure } from './failure.ts'
import { type Move, wayOf } from './moves.ts'
import { hasFailed, isAtRest, type Plan, positionOf } from './plan.ts'

export interface RecoveryHint {
  action: string
  message: string
  cliCommand: string
}

/** Spells a `planchart plan` command for one plan. */
export type Spell = (verb: string, ...rest: string[]) => string

interface Remedy {
  move: Move
  flag?: string
  message: string
}

const reload: Remedy = { move: 'retry', flag: '--reload', message: 'If the action is at fault, mend it and reload.' }
const retry = (message: string): Remedy => ({ move: 'retry', message })

/** The first remedy of each category is the one to try first. */
const REMEDIES: Record<ErrorCategory, [Remedy, ...Remedy[]]> = {
  transient: [retry('The fault may have passed. Retry when the service is back.')],
  authentication: [retry('Set a valid key in the environment, then retry.')],
  provider: [retry("Check the provider's quota, model and limits, then retry."), reload],
  execution: [retry('Remove the cause, then retry. Finished steps do not run again.'), reload],
  validation: [retry('Edit the files in the sandbox until the validation passes, then retry.'), reload],
  invariant: [retry('Settle the invariant that is named, then retry.'), reload],
  preflight: [retry('Do what each guard asks, then retry.'), reload],
  resource: [retry('Free what is named, then retry.')],
  merge_conflict: [
    { move: 'sync', message: 'Merge the project into the sandbox, and resolve the markers there.' },
    retry('Retry once nothing is in the way.'),
  ],
  budget: [{ ...reload, message: 'Raise the budget in the action, then reload.' }],
  interrupted: [{ move: 'resume', message: 'Resume from the last checkpoint. Finished steps do not run again.' }],
}

/** A failure's own hint says what to do before a retry, and stands in for the category's first remedy. */
function remediesFor({ category, hint }: Failure): [Remedy, ...Remedy[]] {
  if (hint === undefined) return REMEDIES[category]
  const [first, ...others] = REMEDIES[category]
  return [{ ...first, move: 'retry', message: hint }, ...others.filter(({ flag }) => flag)]
}

function toHint({ move, flag, message }: Remedy, spell: Spell): RecoveryHint {
  return { action: move, message, cliCommand: flag ? spell(move, flag) : spell(move) }
}

export function firstHint(failure: Failure, spell: Spell): RecoveryHint {
  return toHint(remediesFor(failure)[0], spell)
}

/** What can be done about the plan's failure. The chart is asked about each, so all are legal now. */
export function recoveryHints(plan: Plan, spell: Spell): RecoveryHint[] {
  if (!plan.error || !hasFailed(plan)) return []
  const remedies = [...remediesFor(plan.error)]
  if (plan.error.category === 'validation' && plan.baseId) {
    remedies.push({ move: 'rollback', flag: plan.baseId, message: 'Or go back, to the start or a later checkpoint.' })
  }
  return remedies.filter(({ move }) => wayOf(move, plan)).map((remedy) => toHint(remedy, spell))
}

/** The commands that take a plan on from here, the likeliest first. */
export function nextCommands(plan: Plan, spell: Spell): string[] {
  if (hasFailed(plan)) return recoveryHints(plan, spell).map(({ cliCommand }) => cliCommand)
  const moves: Move[] = !isAtRest(plan)
    ? ['pause', 'cancel']
    : [plan.state === 'paused' ? 'resume' : positionOf(plan) === 'execute/complete' ? 'apply' : 'execute']
  return moves.filter((move) => wayOf(move, plan)).map((move) => spell(move))
}

/** Why a move is not legal, and what is. */
export function explainRefusal(move: string, plan: Plan, spell: Spell): string {
  const ways = hasFailed(plan) ? [spell('retry'), ...nextCommands(plan, spell)] : nextCommands(plan, spell)
  const advice = ways.length > 0 ? `Next: ${[...new Set(ways)].slice(0, 2).join(', or ')}` : 'That state is final.'
  return `Plan ${plan.id} cannot take "${move}" in ${positionOf(plan)}. ${advice}`
}
