import type { ErrorCategory } from './errors.ts'
import type { Failure } from './failure.ts'
import { type Move, wayOf } from './moves.ts'
import { hasFailed, isAtRest, type Plan, positionOf } from './plan.ts'

export interface RecoveryHint {
  action: string
  message: string
  cliCommand: string
}

/** Spells a `planchart plan` command for a plan. */
export type SpellFor = (planId: string) => (verb: string, ...rest: string[]) => string

interface Remedy {
  move: Move
  flag?: string
  message: string
  /** The child plan that the command is for. */
  childId?: string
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
  invariant: [retry('Give guidance with `plan prompt`, or change the invariant. Then retry.'), reload],
  preflight: [retry('Do what each guard asks, then retry.'), reload],
  resource: [retry('Free what is named, then retry.')],
  merge_conflict: [
    { move: 'sync', message: 'Merge the newer files into the sandbox, and resolve the markers there.' },
    retry('Retry once nothing is in the way.'),
  ],
  budget: [{ ...reload, message: 'Raise the budget in the action, then reload.' }],
  interrupted: [{ move: 'resume', message: 'Resume from the last checkpoint. Finished steps do not run again.' }],
}

/** A failure's own hint says what to do before a retry, and stands in for the category's first remedy. */
function remediesFor({ category, hint, childId }: Failure): [Remedy, ...Remedy[]] {
  const [first, ...others] = REMEDIES[category]
  if (hint !== undefined) return [{ ...first, move: 'retry', message: hint }, ...others.filter(({ flag }) => flag)]
  return [first.move === 'sync' ? { ...first, childId } : first, ...others]
}

function toHint({ move, flag, message, childId }: Remedy, planId: string, spellFor: SpellFor): RecoveryHint {
  return { action: move, message, cliCommand: spellFor(childId ?? planId)(move, ...(flag ? [flag] : [])) }
}

export function firstHint(failure: Failure, planId: string, spellFor: SpellFor): RecoveryHint {
  return toHint(remediesFor(failure)[0], planId, spellFor)
}

/** What can be done about the plan's failure. The chart is asked about each, so all are legal now. */
export function recoveryHints(plan: Plan, spellFor: SpellFor): RecoveryHint[] {
  if (!plan.error || !hasFailed(plan)) return []
  const remedies = [...remediesFor(plan.error)]
  if (plan.error.category === 'validation' && plan.baseId) {
    remedies.push({ move: 'rollback', flag: plan.baseId, message: 'Or go back, to the start or a later checkpoint.' })
  }
  return remedies.filter(({ move }) => wayOf(move, plan)).map((remedy) => toHint(remedy, plan.id, spellFor))
}

/** The commands that take a plan on from here, the likeliest first. */
export function nextCommands(plan: Plan, spellFor: SpellFor): string[] {
  if (hasFailed(plan)) return recoveryHints(plan, spellFor).map(({ cliCommand }) => cliCommand)
  const spell = spellFor(plan.id)
  if (plan.question !== null) return [spell('prompt', "'<answer>'", '--run'), spell('resume')]
  const onward = plan.state === 'paused' ? 'resume' : positionOf(plan) === 'execute/complete' ? 'apply' : 'execute'
  const moves: Move[] = isAtRest(plan) ? [onward] : ['pause', 'cancel']
  return moves.filter((move) => wayOf(move, plan)).map((move) => spell(move))
}

/** Why a move is not legal, and what is. */
export function explainRefusal(move: string, plan: Plan, spellFor: SpellFor): string {
  const ways = [...(hasFailed(plan) ? [spellFor(plan.id)('retry')] : []), ...nextCommands(plan, spellFor)]
  const advice = ways.length > 0 ? `Next: ${[...new Set(ways)].slice(0, 2).join(', or ')}` : 'Nothing is left to do.'
  return `Plan ${plan.id} cannot take ${move === 'extend' ? 'more steps' : `"${move}"`} in ${positionOf(plan)}. ${advice}`
}
