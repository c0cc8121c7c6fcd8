import { PlanchartError } from '../../machines/model/errors.ts'
import type { Json } from '../../machines/model/json.ts'
import { LIMITS } from '../../machines/model/limits.ts'
import { hasFailed, isLeftByHost, type Plan, positionOf } from '../../machines/model/plan.ts'
import type { PlanView } from '../../machines/plan/view.ts'
import type { Entry } from '../../store/journal.ts'
import { actorOf } from '../agents/registry.ts'
import { watch } from '../live/watch.ts'
import type { PlanRouter } from '../runtime/router.ts'
import type { Services } from '../services.ts'
import { familyView } from './reports.ts'

/** What `result()` rejects with when the plan has failed or was cancelled. After a retry it can be asked for again. */
export class PlanFailedError extends Error {
  override readonly name = 'PlanFailedError'
  readonly plan: PlanView

  constructor(plan: PlanView) {
    const { planId, phase, errorMessage } = plan
    super(`Plan ${planId} ${errorMessage === null ? 'was cancelled' : `failed in ${phase}: ${errorMessage}`}`)
    this.plan = plan
  }
}

/** A crash is not a failure for as long as a server would take the plan up again. */
function hasGivenUp(plan: Plan): boolean {
  return plan.state === 'cancelled' || (hasFailed(plan) && !(isLeftByHost(plan) && plan.crashes < LIMITS.crashes))
}

async function lastOutput({ journal }: Services, entry: Entry): Promise<Json | undefined> {
  const { line, definition, sequence } = await journal.history(entry)
  // The history is shared with an owner here, who may have taken the plan back meanwhile.
  if (sequence > entry.sequence && line.results.length !== entry.body.nextStep) return undefined
  const { action } = definition
  // A fix, or a step that the function added for another actor, would not have the function's type.
  const last = line.steps
    .slice()
    .findLast((step) => !action.isDefined || actorOf(step, action) === action.executionActor)
  const result = last && line.results.find(last.name)
  return result ? journal.output(entry.id, result.sequence) : null
}

/** Follows a plan, whoever runs it, until its work is done or has failed. */
export async function resultOf(
  services: Services,
  router: PlanRouter,
  planId: string,
  signal: AbortSignal | undefined,
): Promise<Json> {
  for (;;) {
    signal?.throwIfAborted()
    const entry = await router.read(planId)
    const { body: plan } = entry
    if (hasGivenUp(plan)) throw new PlanFailedError(await familyView(services, router, entry))
    const isDone = plan.state === 'applied' || positionOf(plan) === 'execute/complete'
    const output = isDone ? await lastOutput(services, entry) : undefined
    if (output !== undefined) return output

    let hasMoved = false
    for await (const { type } of watch(services, planId, { after: entry.sequence, signal })) {
      if ((hasMoved = type === 'plan.state_changed')) break
    }
    if (!hasMoved && !signal?.aborted) throw new PlanchartError('CLOSED', 'The runtime is closed')
  }
}
