import type { ErrorCategory, Remedy } from '../model/errors.ts'
import type { Failure } from '../model/failure.ts'
import { commitFlagsOf, owesPush, selectionFlagsOf } from '../model/landing.ts'
import { type ApplyRequest, hasFailed, isFinal, type Plan, positionOf } from '../model/plan.ts'
import { shellQuote } from '../model/shell-quote.ts'
import { isHeldForApproval, openRequest } from '../model/waits.ts'
import { type Move, nextMove, wayOf } from './moves.ts'
import { accepts } from './snapshot.ts'

export interface RecoveryHint {
  action: string
  message: string
  cliCommand: string
}

/** Spells a `planchart plan` command for a plan. */
export type PlanCommandLine = (planId: string) => (verb: string, ...rest: string[]) => string

/** A command, and what to do before it. */
interface Advice {
  remedy: Remedy | { move: 'resume' }
  message: string
}

const retry = (message: string): Advice => ({ remedy: { move: 'retry' }, message })
const reload: Advice = {
  remedy: { move: 'retry', reload: true },
  message: 'If the action is at fault, mend it and reload.',
}

/** The first advice of each category is the one to try first. */
const ADVICE: Record<ErrorCategory, [Advice, ...Advice[]]> = {
  transient: [retry('The fault may have passed. Retry when the service is back.')],
  authentication: [retry('Set a valid key in the environment, then retry.')],
  provider: [retry("Check the provider's quota, model and limits, then retry."), reload],
  execution: [retry('Remove the cause, then retry. Finished steps do not run again.'), reload],
  validation: [retry('Edit the files in the sandbox until the validation passes, then retry.'), reload],
  invariant: [retry('Give guidance with `plan prompt`, or change the invariant. Then retry.'), reload],
  preflight: [retry('Do what each guard asks, then retry.'), reload],
  resource: [retry('Remove the cause that is named, then retry.')],
  merge_conflict: [
    { remedy: { move: 'sync' }, message: 'Merge the newer files into the sandbox, and resolve the markers there.' },
  ],
  undo: [
    retry('Remove the cause, then retry. Undos that have run do not run again.'),
    reload,
    { remedy: { move: 'retry', undo: false }, message: 'Or skip the undos that are left.' },
  ],
  budget: [{ ...reload, message: 'Raise the budget in the action, then reload.' }],
  interrupted: [
    { remedy: { move: 'resume' }, message: 'Resume from the last checkpoint. Finished steps do not run again.' },
  ],
}

/** A failure's own hint stands in for the first advice of its category. */
function adviceOn({ category, hint, remedy = { move: 'retry' } }: Failure, isSynced: boolean): [Advice, ...Advice[]] {
  const [usual, ...others] = ADVICE[category]
  const first = hint === undefined ? usual : { remedy, message: hint }
  const isReload = first.remedy.move === 'retry' && first.remedy.reload
  const rest = isReload ? [] : others
  if (first.remedy.move === 'apply' || 'fresh' in first.remedy)
    return [first, retry('Or remove the cause, and retry.'), ...rest]
  if (first.remedy.move !== 'sync') return [first, ...rest]
  if (!isSynced) return [first, retry('Retry once nothing is in the way.'), ...rest]
  return [
    retry('The newer files are in the sandbox. Resolve any markers and mend what fails there, then retry.'),
    ...rest,
  ]
}

/** All else that was asked for stays, or the advice would land what was to be left out. */
function applyArguments({ branch, without }: Extract<Remedy, { move: 'apply' }>, request: ApplyRequest): string[] {
  const place =
    branch !== null ? ['--branch', shellQuote(branch)] : request.mode.kind === 'no-commit' ? ['--no-commit'] : []
  const message = request.message === null ? [] : [`--message=${shellQuote(request.message)}`]
  const paths = without === 'paths' ? [] : selectionFlagsOf(request)
  const flags = commitFlagsOf(without === 'commitPerStep' ? { ...request, commitPerStep: undefined } : request)
  return [...place, ...message, ...paths, ...flags]
}

function argumentsOf(remedy: Advice['remedy'], plan: Plan): string[] {
  if (remedy.move === 'retry' && remedy.reload) return ['--reload']
  if (remedy.move === 'retry' && remedy.fresh) return ['--fresh']
  if (remedy.move === 'retry' && remedy.undo === false) return ['--no-undo']
  if (remedy.move === 'apply') return applyArguments(remedy, plan.applyRequest)
  return remedy.move === 'rollback' ? [remedy.checkpointId] : []
}

function toHint(
  { remedy, message }: Advice,
  { childId }: Failure,
  plan: Plan,
  planCommandLine: PlanCommandLine,
): RecoveryHint {
  // A retry reaches down to the child that failed. The other moves have to be made on that child.
  const subject = remedy.move === 'retry' || remedy.move === 'resume' ? plan.id : (childId ?? plan.id)
  return {
    action: remedy.move,
    message,
    cliCommand: planCommandLine(subject)(remedy.move, ...argumentsOf(remedy, plan)),
  }
}

/** The failure may be one of the plan's earlier ones. */
export function firstHint(failure: Failure, plan: Plan, planCommandLine: PlanCommandLine): RecoveryHint {
  const isSynced = plan.isSynced === true && failure.at === plan.error?.at
  return toHint(adviceOn(failure, isSynced)[0], failure, plan, planCommandLine)
}

/** What can be done about the plan's failure. All of it is legal now. */
export function recoveryHints(plan: Plan, planCommandLine: PlanCommandLine): RecoveryHint[] {
  const { error, baseId } = plan
  if (!error || !hasFailed(plan)) return []
  const advice = [...adviceOn(error, plan.isSynced === true)]
  if (error.category === 'validation' && baseId) {
    const message = 'Or go back, to the start or a later checkpoint.'
    advice.push({ remedy: { move: 'rollback', checkpointId: baseId }, message })
  }
  // To apply in another way is a retry, as far as the chart is concerned.
  const hints = advice
    .filter(({ remedy: { move } }) => wayOf(move === 'apply' ? 'retry' : move, plan))
    .map((each) => toHint(each, error, plan, planCommandLine))
  if (error.category !== 'validation' || !plan.undoOf || plan.undoOf.isLenient) return hints
  const message = 'If it only ever passed with the change that is being taken back, undo without it.'
  return hints.toSpliced(1, 0, {
    action: 'undo',
    message,
    cliCommand: planCommandLine(plan.id)('undo', '--no-validate'),
  })
}

/** The commands that take a plan on from here, the likeliest first. */
export function nextCommands(plan: Plan, planCommandLine: PlanCommandLine): string[] {
  if (hasFailed(plan)) return recoveryHints(plan, planCommandLine).map(({ cliCommand }) => cliCommand)
  const commandLine = planCommandLine(plan.id)
  if (owesPush(plan)) return [commandLine('apply', '--push')]
  const next = nextMove(plan)
  if (next === 'answer') return [commandLine('prompt', "'<answer>'", '--run'), commandLine('resume')]
  const { wait } = plan
  if (next === 'approve' && !isHeldForApproval(plan)) {
    return ['approve', 'reject'].map((verb) => commandLine(verb, '--request', String(openRequest(plan))))
  }
  if (next === 'wait' && wait?.signal)
    return [commandLine('signal', shellQuote(wait.signal), '--run'), commandLine('resume')]
  if (next === 'wait') return [commandLine('resume'), commandLine('resume', '--now')]
  if (next === 'apply' && wayOf(next, plan)) {
    const { mode } = plan.applyRequest
    return [commandLine(next, ...argumentsOf({ move: next, branch: mode.kind === 'branch' ? mode.name : null }, plan))]
  }
  const moves: Move[] = next ? [next === 'approve' ? 'resume' : next] : ['pause', 'cancel']
  return moves.filter((move) => wayOf(move, plan)).map((move) => commandLine(move))
}

/** Why a move is not legal, and what is. */
export function explainRefusal(move: string, plan: Plan, planCommandLine: PlanCommandLine): string {
  const ways = [...(hasFailed(plan) ? [planCommandLine(plan.id)('retry')] : []), ...nextCommands(plan, planCommandLine)]
  const goesBack = ['rollback', 'replan', 'cancel', 'correct'].includes(move)
  if (goesBack && accepts(plan, 'TAKE_BACK')) ways.unshift(planCommandLine(plan.id)('undo'))
  const advice = ways.length > 0 ? `Next: ${[...new Set(ways)].slice(0, 2).join(', or ')}` : 'Nothing is left to do.'
  const why =
    move === 'validate' && !isFinal(plan) && plan.nextStep < plan.totalSteps ? ', with steps still to run' : ''
  return `Plan ${plan.id} cannot take ${move === 'extend' ? 'more steps' : `"${move}"`} in ${positionOf(plan)}${why}. ${advice}`
}
