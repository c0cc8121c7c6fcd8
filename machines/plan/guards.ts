import { exhaustion } from '../model/budget.ts'
import { mayRetry } from '../model/failure.ts'
import { isWanted } from '../model/family.ts'
import { reconcile } from '../model/invariants.ts'
import { isPushing, mayPush } from '../model/landing.ts'
import { isFinal, PHASES, type Plan } from '../model/plan.ts'
import { allows } from '../model/profiles.ts'
import type { GuardName } from '../model/records.ts'
import { awaitsVerdict, isStillWaiting } from '../model/waits.ts'
import { mayOweUndos } from './effects/parts.ts'
import type { Outlook, PlanEvent } from './events.ts'
import { check, hostChecks } from './gate.ts'

type Guard = (situation: { context: { plan: Plan }; event: PlanEvent }) => boolean

function guard(holds: (plan: Plan, event: PlanEvent) => boolean): Guard {
  return ({ context, event }) => holds(context.plan, event)
}

function gateGuard(name: GuardName): Guard {
  return guard((plan, event) => event.type === 'CHECKED' && check(name, event.facts, plan).passed)
}

export function outlookOf(event: PlanEvent): Partial<Outlook> {
  return ('outlook' in event && event.outlook) || {}
}

/** A finished phase leads on if the command asked for more, or if the profile says not to ask. */
export function mayAdvance({ phase, goal, profile, confidence }: Plan): boolean {
  if (phase === 'execute' && goal.withholdsApply) return false
  if (PHASES.indexOf(goal.phase) > PHASES.indexOf(phase)) return true
  return !goal.stop && allows(phase === 'strategize' ? profile.execute : profile.apply, confidence)
}

function isGated({ profile, confidence }: Plan, stepAsks: boolean | undefined): boolean {
  return stepAsks === true || !allows(profile.step, confidence)
}

export const guards = {
  action: gateGuard('action'),
  actors: gateGuard('actors'),
  tools: gateGuard('tools'),
  policy: gateGuard('policy'),
  rollback: gateGuard('rollback'),
  resources: gateGuard('resources'),
  validations: gateGuard('validations'),
  hostGuards: guard(
    (plan, event) => event.type === 'CHECKED' && hostChecks(event.facts, plan).every(({ passed }) => passed),
  ),
  invariantsAgree: guard((_, event) => event.type === 'CHECKED' && !reconcile(event.facts.invariants).conflicts.length),

  hasCheckpoint: guard((plan) => plan.hasCheckpoint),
  bringsSteps: guard((_, event) => event.type === 'RELOAD' && Boolean(event.revised?.steps.length)),
  /** A question is about the step before, so it stays open whatever becomes of the next. */
  editKeepsPlace: guard((plan, event) => event.type === 'EDIT' && (event.next === 'kept' || plan.question !== null)),
  mayValidate: guard(
    ({ head, nextStep, totalSteps, question }) => head !== null && nextStep === totalSteps && question === null,
  ),
  isNow: guard((_, event) => event.type === 'PAUSE' && event.now),

  hasStepsLeft: guard((plan) => !plan.running && plan.nextStep < plan.totalSteps),
  hasNoStepsLeft: guard((plan) => plan.nextStep === plan.totalSteps),
  isStepRunning: guard((plan) => plan.running),
  isValidating: guard((plan) => plan.activity === 'validating'),
  isLastStep: guard(
    (plan, event) => event.type === 'STEP_DONE' && plan.nextStep + 1 === plan.totalSteps + event.added.length,
  ),
  isNextStepReady: guard((_, event) => outlookOf(event).step !== undefined && !outlookOf(event).needsSetup),
  /** It needs no approval, and no budget is spent. */
  isNextStepFree: guard((plan, event) => {
    const { approval, pools = [] } = outlookOf(event).step ?? {}
    return !isGated(plan, approval) && exhaustion(pools, plan.id) === undefined
  }),
  hasNothingToValidate: guard(
    (_, event) => !outlookOf(event).step && ['none', 'at apply'].includes(outlookOf(event).validations ?? ''),
  ),
  needsApproval: guard((plan, event) => {
    if (event.type !== 'STEP_START') return false
    const isApproved = plan.approved && (plan.approvedStep === undefined || plan.approvedStep === event.shown?.digest)
    return !isApproved && isGated(plan, event.approval)
  }),
  awaitsVerdict: guard(awaitsVerdict),
  mayResume: guard((plan, event) => {
    const endsSleep = event.type === 'RESUME' && event.now === true && plan.wait?.reason === 'timer'
    return endsSleep || event.at === undefined || !isStillWaiting(plan, Date.parse(event.at))
  }),
  isOpen: guard((plan) => !isFinal(plan)),
  isMakingCalls: guard(({ activity }) => activity === 'stepping' || activity === 'strategizing'),
  owesUndos: guard((plan) => plan.undoing !== undefined),
  mayOweUndos: guard((plan, event) => mayOweUndos(plan, 'undo' in event ? event.undo : undefined)),
  dropsUndos: guard((_, event) => event.type === 'DROPPED' && event.undo !== undefined),
  isCancelling: guard((plan) => plan.undoing?.reason === 'cancel'),
  goesOnAfterUndos: guard(({ undoing }) => undoing?.reason === 'retry' || undoing?.reason === 'dropped calls'),
  isOverBudget: guard(
    (plan, event) => event.type === 'STEP_START' && exhaustion(event.pools ?? [], plan.id) !== undefined,
  ),
  asksQuestion: guard((_, event) => event.type === 'STEP_DONE' && event.question !== undefined),
  mayFix: guard((plan, event) => event.type === 'FIX' && plan.fixes < (event.limit?.attempts ?? Infinity)),
  /** Not while the parent itself may be writing, nor onto files that it has moved on from. */
  mayMergeChild: guard((plan, event) => {
    // A cancel has worked out what it has to undo, and would miss a child that was merged after that.
    const isFree = (plan.state !== 'processing' || plan.awaitsChildren) && plan.undoing?.reason !== 'cancel'
    return event.type === 'CHILD_DONE' && isFree && plan.head?.id === event.onto && isWanted(event.link, plan)
  }),

  writesProject: guard((plan) => plan.project !== null && plan.parent === null),
  mayTakeBack: guard((plan) => plan.state === 'applied' && plan.parent === null),
  mayPush: guard(mayPush),
  isPushing: guard(isPushing),
  hasParent: guard((plan) => plan.parent !== null),

  mayRetry: guard((plan, event) => event.type === 'FAILED' && mayRetry(plan, event)),
  isOneCall: guard((_, event) => event.type === 'FAILED' && event.inPlace === true),
  isRetryPending: guard((plan) => plan.retryAt !== null),
  wasBackingOff: guard((plan, event) => (plan.notBefore ?? 0) > Date.parse(event.at)),
  isRefusal: guard(
    (_, event) =>
      event.type === 'FAILED' && ['merge_conflict', 'validation', 'invariant'].includes(event.cause.category),
  ),
}
