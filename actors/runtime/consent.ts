import type { PlanCommand } from '../../machines/model/command.ts'
import { PlanchartError } from '../../machines/model/errors.ts'
import { LIMITS } from '../../machines/model/limits.ts'
import { isFinal, type Plan, positionOf } from '../../machines/model/plan.ts'
import { awaitsVerdict, openRequest } from '../../machines/model/waits.ts'
import type { PlanScope } from '../activities/activity.ts'
import { canRunHere } from '../plans/capability.ts'
import type { Services } from '../services.ts'

// What reaches a waiting plan from outside: verdicts, answers and signals.

type CommandOf<Name> = Extract<PlanCommand, { name: Name }>

/** Consent is for one thing, so a caller who names a request must name the open one. */
export function assertRequest(plan: Plan, request: string | undefined, { planCommandLine }: Services): void {
  const open = openRequest(plan)
  if (request === undefined || request.toUpperCase() === open) return
  const now = open === null ? 'It has no open request' : `Its open request is ${open}`
  throw new PlanchartError(
    'ILLEGAL_STATE',
    `Plan ${plan.id} is not waiting on request ${request}. ${now}. See ${planCommandLine(plan.id)('status')}`,
  )
}

export function assertAwaitsVerdict(plan: Plan): void {
  if (awaitsVerdict(plan)) return
  throw new PlanchartError('ILLEGAL_STATE', `Plan ${plan.id} is in ${positionOf(plan)}, and waits for no approval`)
}

/** Whether what it waits for has come. A parent cannot tell, so it is always worth waking. */
export function isDue({ state, pausedFor, wakeAt = Infinity }: Plan, now: number): boolean {
  return state === 'paused' && (wakeAt <= now || pausedFor === 'children')
}

/** Records a verdict, and goes on if this process can. If it cannot, whoever serves the plan will. */
export async function decide({ planActor, services }: PlanScope, command: CommandOf<'decide'>): Promise<void> {
  const { approved, by, reason, detach, mayApply } = command
  const goesOn = detach || (await canRunHere(services, planActor.plan, planActor.history))
  planActor.send({ type: 'VERDICT', approved, by, reason, mayApply })
  if (goesOn && planActor.plan.wakeAt !== undefined) planActor.send({ type: 'RESUME', as: 'wake' })
}

export function signal(
  { planActor }: PlanScope,
  { signal: name, payload, signalId, mayApply }: CommandOf<'signal'>,
): void {
  const { plan, history } = planActor
  if (signalId !== null && history.signals.has(signalId)) return
  if (isFinal(plan))
    throw new PlanchartError('ILLEGAL_STATE', `Plan ${plan.id} is ${plan.state}, so nothing will wait for "${name}"`)
  const isAwaited = plan.wait?.signal === name && !plan.wait.isOver
  if (history.signals.pendingCount >= LIMITS.pendingSignals && !isAwaited) {
    throw new PlanchartError(
      'LIMIT_EXCEEDED',
      `Plan ${plan.id} has ${LIMITS.pendingSignals} signals that no wait has taken, which is the limit`,
    )
  }
  planActor.send({ type: 'SIGNAL', name, payload, signalId, mayApply })
}
