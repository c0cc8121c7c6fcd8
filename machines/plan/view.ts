import type { Budget, Usage } from '../model/budget.ts'
import type { ErrorCategory } from '../model/errors.ts'
import { type Failure, isRetriable } from '../model/failure.ts'
import type { Applied } from '../model/files.ts'
import type { Json, JsonObject } from '../model/json.ts'
import {
  type ActivityName,
  hasFailed,
  isAtRest,
  isFinal,
  type Phase,
  type Plan,
  type State,
  type Substate,
  type Timestamps,
  usageOf,
} from '../model/plan.ts'
import { openRequest } from '../model/waits.ts'
import { firstHint, nextCommands, type PlanCommandLine } from './advice.ts'

/** One failed try: the advice and the raw exception, side by side. */
export interface ErrorReport {
  errorCategory: ErrorCategory
  errorPhase: Phase
  message: string
  /** Automatic retries used before this failure. */
  retryCount: number
  maxRetries: number
  /** Whether the automatic policy applies. A person may retry anything. */
  isRetriable: boolean
  recoveryAction: string
  recoveryHint: string
  recoveryCommand: string
  exceptionType: string
  /** A stack trace, or the tail of a command's output. */
  traceback: string
  /** The kind of actor that failed. */
  mode: string
  attempt: number
  at: string
}

/** The latest error, if there has been one, with the host's keys on top. */
export type ErrorDetails = Partial<ErrorReport> & JsonObject

export interface WaitingFor {
  reason: 'command' | 'slot' | 'approval' | 'answer' | 'children' | 'shutdown' | 'timer' | 'signal'
  question: string | null
  /** The index of the step that is held, that waits, that has children, or that asked. */
  step: number | null
  /** Of the approval or the question. Name it, so that consent counts only for what was shown. */
  requestId: string | null
  /** ISO 8601: the end of a sleep, or the timeout of a signal. */
  until: string | null
  signal: string | null
  /** All that is being approved. */
  details: Json
}

/** A plan as hosts and people see it. */
export interface PlanView {
  planId: string
  /** The first line of the action's description, with the arguments filled in; or else the action's name. */
  title: string
  phase: Phase
  state: State
  /** The finer state below `queued` or `processing`, such as `backoff`. The list may grow. */
  substate: Substate | null
  /** What is being done for the plan, such as `validating`; null if nothing is. The list may grow. */
  activity: ActivityName | null
  action: string
  project: string | null
  parentPlanId: string | null
  /** Only a child has it: what its parent calls it. */
  childName?: string
  labels: Record<string, string>
  automationProfile: string
  /** The versions that the plan began under, of those actors that have one. */
  actorVersions: { actor: string; version: string }[]
  attempt: number
  totalSteps: number
  /** From 0; -1 for none. */
  lastCompletedStep: number
  /** Whether the step after that one has been begun. */
  isMidStep: boolean
  lastCheckpointId: string | null
  sandboxPath: string | null
  /** Whether the plan's files, as they are now, have passed the validations. */
  validated: boolean
  /** Null unless the plan is errored or constrained. */
  errorMessage: string | null
  errorDetails: ErrorDetails | null
  /** ISO 8601: when the next try is due, during a backoff. `errorDetails` then has the failure. */
  retryAt: string | null
  waitingFor: WaitingFor | null
  timestamps: Timestamps
  nextCommands: string[]
  childPlans: { planId: string; name: string; phase: Phase; state: State }[]
  /** Tokens and cost include those of child plans. */
  usage: Usage
  budget: Budget
  applied: Applied | null
  /** The applied plan that this one takes back. */
  undoOf: string | null
  /** The latest plan that was made to take this one back. */
  undoPlanId: string | null
}

export function reportOf(failure: Failure, plan: Plan, planCommandLine: PlanCommandLine): ErrorReport {
  const { category, phase, message, retryCount, maxRetries, exceptionType, traceback, mode, attempt, at } = failure
  const hint = firstHint(failure, plan, planCommandLine)
  return {
    errorCategory: category,
    errorPhase: phase,
    message,
    retryCount,
    maxRetries,
    isRetriable: isRetriable(category),
    recoveryAction: hint.action,
    recoveryHint: hint.message,
    recoveryCommand: hint.cliCommand,
    exceptionType,
    traceback,
    mode,
    attempt,
    at,
  }
}

export function errorDetailsOf(plan: Plan, planCommandLine: PlanCommandLine): ErrorDetails | null {
  const { error, hostDetails } = plan
  if (!error && Object.keys(hostDetails).length === 0) return null
  return { ...(error && reportOf(error, plan, planCommandLine)), ...structuredClone(hostDetails) }
}

function reasonOf(plan: Plan): WaitingFor['reason'] | null {
  if (plan.substate === 'starting') return 'slot'
  if (plan.awaitsChildren) return 'children'
  if (plan.wait?.since !== undefined) return 'timer'
  if (isFinal(plan) || !isAtRest(plan)) return null
  // What it waited for has come.
  const isOver =
    plan.pausedFor === 'approval' ? plan.wakeAt !== undefined : plan.pausedFor === 'signal' && plan.wait?.isOver
  return plan.state === 'paused' && !isOver ? plan.pausedFor : 'command'
}

function waitingFor(plan: Plan): WaitingFor | null {
  const reason = reasonOf(plan)
  if (reason === null) return null
  const { until, signal = null, details = null } = (plan.wait?.reason === reason && plan.wait) || {}
  const isAtStep = !['slot', 'command', 'shutdown'].includes(reason)
  return {
    reason,
    question: plan.question,
    step: isAtStep ? plan.nextStep - (reason === 'answer' ? 1 : 0) : null,
    requestId: openRequest(plan),
    until: until === undefined ? null : new Date(until).toISOString(),
    signal,
    details: structuredClone(details),
  }
}

/** Shares nothing with `plan`, so a host may do as it likes with it. */
export function viewOf(plan: Plan, sandboxPath: string, planCommandLine: PlanCommandLine): PlanView {
  return {
    planId: plan.id,
    title: plan.title ?? plan.action,
    phase: plan.phase,
    state: plan.state,
    substate: plan.substate,
    activity: plan.activity ?? null,
    action: plan.action,
    project: plan.project?.name ?? null,
    parentPlanId: plan.parent?.planId ?? null,
    ...(plan.parent && { childName: plan.parent.name }),
    labels: { ...plan.labels },
    automationProfile: plan.profile.name,
    actorVersions: Object.entries(plan.actorVersions ?? {}).flatMap(([actor, version]) =>
      version === null ? [] : { actor, version },
    ),
    attempt: plan.attempt,
    totalSteps: plan.totalSteps,
    lastCompletedStep: plan.nextStep - 1,
    isMidStep: plan.tries > 0,
    lastCheckpointId: plan.head?.id ?? null,
    sandboxPath: plan.head && !isFinal(plan) ? sandboxPath : null,
    validated: plan.state === 'applied' || (plan.head !== null && plan.validated === plan.head.id),
    errorMessage: hasFailed(plan) ? (plan.error?.message ?? null) : null,
    errorDetails: errorDetailsOf(plan, planCommandLine),
    retryAt: plan.substate === 'backoff' && plan.retryAt !== null ? new Date(plan.retryAt).toISOString() : null,
    waitingFor: waitingFor(plan),
    timestamps: { ...plan.timestamps },
    nextCommands: nextCommands(plan, planCommandLine),
    childPlans: [],
    usage: { ...usageOf(plan, plan.timestamps.updatedAt) },
    budget: { ...plan.budget },
    applied: plan.applied && structuredClone(plan.applied),
    undoOf: plan.undoOf?.planId ?? null,
    undoPlanId: plan.undoPlanId ?? null,
  }
}
