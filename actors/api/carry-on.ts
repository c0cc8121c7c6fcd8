import { isDeepStrictEqual } from 'node:util'
import type { PlanCommand, Reach } from '../../machines/model/command.ts'
import { type ErrorCode, PlanchartError } from '../../machines/model/errors.ts'
import { mayPush } from '../../machines/model/landing.ts'
import { type ApplyRequest, isAtRest, type Plan, positionOf } from '../../machines/model/plan.ts'
import { nextMove, unattendedCommand } from '../../machines/plan/moves.ts'
import { accepts } from '../../machines/plan/snapshot.ts'
import type { PlanView } from '../../machines/plan/view.ts'
import { type Entry, isDetached } from '../../store/journal.ts'
import { checkLanding } from '../plans/landing.ts'
import type { PlanRouter } from '../runtime/router.ts'
import type { Services } from '../services.ts'

/** How a reload is refused: a finished step has changed, the arguments no longer fit, or the file has gone. */
const CANNOT_RELOAD = new Set<ErrorCode>(['ILLEGAL_STATE', 'INVALID_INPUT', 'NOT_FOUND'])

const KEEPS_ITS_COPY = 'The plan has kept the action as it had it.'

/** Whether the registered action is no longer the one that the plan has a copy of. */
async function isOutdated({ catalog, journal }: Services, entry: Entry): Promise<boolean> {
  if (entry.body.undoOf) return false
  const { file: _, archived: __, ...action } = await catalog.actions.get(entry.body.action)
  return !isDeepStrictEqual((await journal.history(entry)).definition.action, action)
}

/** For a plan that has executed already, going through apply is just applying. */
export function executing(plan: Plan, { through }: Reach): PlanCommand {
  return through === 'apply' && nextMove(plan) === 'apply' ? unattendedCommand(plan) : { name: 'execute' }
}

/** Does whatever the plan's state calls for, with the action as it is now wherever the chart allows that. */
export async function carryOn(
  services: Services,
  router: PlanRouter,
  found: Entry,
  { detach, through = detach ? 'execute' : undefined, mayApply, apply }: Reach & { apply?: ApplyRequest },
  viewOf: (entry: Entry) => Promise<PlanView>,
): Promise<PlanView & { warnings: string[] }> {
  const { body: plan } = found
  const isUnderWay = detach && isDetached(found) && !isAtRest(plan)
  const isToPush = apply?.push && mayPush(plan)
  if ((plan.state === 'applied' && !isToPush) || isUnderWay) return { ...(await viewOf(found)), warnings: [] }
  if (plan.state === 'cancelled') {
    const advice = found.key === null ? 'Make a new plan' : 'Use another key to start again'
    throw new PlanchartError('ILLEGAL_STATE', `Plan ${plan.id} was cancelled, so it cannot go on. ${advice}`)
  }
  if (apply) await checkLanding(services, apply, plan)
  const warnings: string[] = []
  function perform(command: PlanCommand): Promise<PlanView> {
    return router.answer(plan.id, { ...command, detach, through, mayApply, apply }, (done) => {
      warnings.push(...done.warnings)
      return viewOf(done.entry)
    })
  }

  async function reload(): Promise<PlanView | undefined> {
    try {
      if (accepts(plan, 'RELOAD')) return await perform({ name: 'retry', reload: true, fromStart: false })
      warnings.push(`${KEEPS_ITS_COPY} The action has changed, but there is no reloading in ${positionOf(plan)}.`)
    } catch (error) {
      if (!(error instanceof PlanchartError && CANNOT_RELOAD.has(error.code))) throw error
      warnings.push(`${KEEPS_ITS_COPY} ${error.message}`)
    }
    return undefined
  }

  if (isToPush) return { ...(await perform({ name: 'apply', request: apply })), warnings }
  const applyRequest = apply ?? plan.applyRequest
  const command =
    nextMove(plan) === 'apply' ? executing({ ...plan, applyRequest }, { through }) : unattendedCommand(plan)
  // After a failure it always reloads, since the action that was mended may be a child's.
  const shouldReload = command.name === 'retry' || (isAtRest(plan) && (await isOutdated(services, found)))
  const view = (shouldReload && (await reload())) || (await perform(command))
  return { ...(positionOf(view) === 'strategize/complete' ? await perform({ name: 'execute' }) : view), warnings }
}
