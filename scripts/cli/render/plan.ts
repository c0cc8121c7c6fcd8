import type { Applied, ErrorDetails, PlanView, State, Status } from '../../../index.ts'
import { columns, fields } from './table.ts'
import { bold, cyan, dim, green, indent, linesOf, MARKS, next, quoted, red, type Text, yellow } from './text.ts'
import { outline } from './tree.ts'
import { allowed, usageTable, used } from './usage.ts'
import { ago, awaited, brief, deadline, pairsOf, plural } from './words.ts'

const TAIL_LINES = 10
/** The failures whose `traceback` is what a command printed. */
const HAS_OUTPUT = new Set<unknown>(['CommandFailed', 'Timeout', 'ValidationFailed'])

const LOOKS: Record<State, { mark: Text; tone: (text: Text) => Text }> = {
  queued: { mark: MARKS.idle, tone: dim },
  processing: { mark: MARKS.busy, tone: cyan },
  paused: { mark: MARKS.warning, tone: yellow },
  errored: { mark: MARKS.failed, tone: red },
  constrained: { mark: MARKS.failed, tone: red },
  complete: { mark: MARKS.done, tone: green },
  applied: { mark: MARKS.done, tone: green },
  cancelled: { mark: MARKS.idle, tone: dim },
}

export function position({ phase, state }: Pick<PlanView, 'phase' | 'state'>): Text {
  return LOOKS[state].tone(`${phase}/${state}`)
}

function stepAhead({ phase, lastCompletedStep, totalSteps }: PlanView, preposition: string): string {
  const number = lastCompletedStep + 2
  return phase === 'execute' && number <= totalSteps ? ` ${preposition} step ${number} of ${totalSteps}` : ''
}

/** What a plan in `processing` is doing. */
function work(plan: PlanView): string {
  const { phase, substate, activity, parentPlanId } = plan
  if (plan.waitingFor?.reason === 'children') return `is running child plans${stepAhead(plan, 'at')}`
  if (plan.waitingFor?.reason === 'timer') return `sleeps${stepAhead(plan, 'at')} ${awaited(plan.waitingFor)}`
  if (substate === 'backoff') return `waits to try again in ${phase}${stepAhead(plan, 'at')}`
  const target = parentPlanId ? `plan ${parentPlanId}` : 'the project'
  switch (activity) {
    case 'strategizing':
      return 'is choosing its steps'
    case 'preparing':
      return `is preparing${stepAhead(plan, 'for') || ' to validate'}`
    case 'validating':
      return phase === 'apply' ? 'is validating what it will apply' : 'is validating its work'
    case 'locking':
      return `waits for its turn to apply to ${target}`
    case 'merging':
      return `is merging with ${target}`
    case 'offering':
      return `is handing its work to ${target}`
    case 'committing':
      return `is writing its work to ${target}`
    default:
      return `is running in ${phase}${stepAhead(plan, 'at')}`
  }
}

export function situation(plan: PlanView): string {
  const { phase, totalSteps, waitingFor } = plan
  switch (plan.state) {
    case 'queued':
      if (plan.substate === 'undoing') return 'is undoing what its steps did outside the sandbox'
      if (plan.activity === 'restoring') return 'is restoring its sandbox'
      if (waitingFor?.reason === 'slot') return `waits for its turn to start ${phase}`
      if (waitingFor?.reason !== 'command') return `is starting ${phase}`
      return `is ready to run${stepAhead(plan, 'from')}`
    case 'processing':
      return work(plan)
    case 'paused':
      if (waitingFor?.reason === 'approval') return `waits for approval${stepAhead(plan, 'of')}`
      if (waitingFor?.reason === 'timer') return `sleeps${stepAhead(plan, 'at')} ${awaited(waitingFor)}`
      if (waitingFor?.reason === 'signal') return `waits${stepAhead(plan, 'at')} ${awaited(waitingFor)}`
      if (waitingFor?.reason === 'answer') return 'waits for an answer'
      if (waitingFor?.reason === 'children') return `waits for its children${stepAhead(plan, 'at')}`
      return `is paused in ${phase}${stepAhead(plan, plan.isMidStep ? 'at' : 'before')}`
    case 'errored':
      if (plan.errorDetails?.errorCategory === 'undo') return 'stopped while undoing'
      return `stopped in ${phase}${stepAhead(plan, 'at')}`
    case 'constrained':
      return 'could not be applied'
    case 'complete':
      if (phase === 'strategize') return `has ${plural(totalSteps, 'step')} to run`
      return plan.validated ? 'is ready to apply' : 'has files that are not validated yet: apply checks them first'
    default:
      return `is ${plan.state}`
  }
}

export function headline(plan: PlanView): Text {
  return ['Plan ', bold(plan.planId), ` ${situation(plan)}`]
}

/** The end of what the failed command printed. */
function tail({ exceptionType, message, traceback }: ErrorDetails): Text[] {
  if (!HAS_OUTPUT.has(exceptionType) || typeof traceback !== 'string' || traceback === '(no output)') return []
  // A review prints nothing but its reasons, which are the message.
  const said = linesOf(typeof message === 'string' ? message : '')
  return linesOf(traceback)
    .filter((line) => line === '' || !said.includes(line))
    .slice(-TAIL_LINES)
    .map(quoted)
}

function whatIsSafe({ phase, state, project, lastCompletedStep, errorDetails }: PlanView): Text {
  const finished = lastCompletedStep + 1
  const steps = finished === 1 ? 'Step 1 is checkpointed.' : `Steps 1–${finished} are checkpointed.`
  // An apply that was cut off is settled by the next command, and until then may have written some of the files.
  const isUnsettled = phase === 'apply' && state === 'errored' && errorDetails?.errorCategory === 'interrupted'
  const sentences = [finished > 0 && steps, project && !isUnsettled && 'Your project is unchanged.']
  return sentences.filter(Boolean).join(' ') || null
}

function failure(plan: PlanView, message: string, details: ErrorDetails): Text[] {
  const { errorCategory, exceptionType } = details
  // A child's conflict is resolved in the child's sandbox, which `sync` names.
  const isFixedInSandbox =
    errorCategory === 'validation' || (errorCategory === 'merge_conflict' && exceptionType !== 'ChildFailed')
  return [
    ...linesOf(message),
    ...tail(details),
    whatIsSafe(plan),
    typeof details.recoveryHint === 'string' && details.recoveryHint,
    isFixedInSandbox && plan.sandboxPath && [dim('Sandbox: '), plan.sandboxPath],
  ]
}

function backoff(retryAt: string, details: ErrorDetails): Text[] {
  const { message = '', retryCount = 0, maxRetries } = details
  return [
    ...linesOf(message),
    ...tail(details),
    `Retry ${retryCount + 1} of ${maxRetries} is due at ${deadline(retryAt)}.`,
  ]
}

export function landing(
  { branch, commit, filesChanged, filesLeftOut, commits, push }: Applied,
  parentId: string | null,
): string {
  if (filesChanged === 0) return 'No files changed.'
  if (parentId) return `${plural(filesChanged, 'file')} merged into plan ${parentId}.`
  const made = `in ${commits ? `${commits} commits up to` : 'commit'} ${commit?.slice(0, 7)}${branch ? ` on ${branch}` : ''}`
  const pushed = push ? (push.state === 'done' ? `, and pushed to ${push.remote}` : ', and not pushed yet') : ''
  const rest = filesLeftOut ? ` ${plural(filesLeftOut, 'file')} left out.` : ''
  return `${plural(filesChanged, 'file')} changed ${commit ? made + pushed : 'and left uncommitted'}.${rest}`
}

/** Where a plan stands, and why. */
export function standing(plan: PlanView, more: Text[] = []): Text[] {
  const { state, errorMessage, errorDetails, applied, waitingFor } = plan
  return [
    [LOOKS[state].mark, ' ', headline(plan)],
    ...indent([
      ...(errorMessage === null ? [] : failure(plan, errorMessage, errorDetails ?? {})),
      ...(plan.retryAt === null ? [] : backoff(plan.retryAt, errorDetails ?? {})),
      ...(waitingFor?.question ? linesOf(waitingFor.question).map(quoted) : []),
      waitingFor?.reason === 'answer' && waitingFor.requestId && [dim('Request: '), waitingFor.requestId],
      state === 'paused' && whatIsSafe(plan),
      applied && landing(applied, plan.parentPlanId),
      ...more,
    ]),
  ]
}

/** That, and what to type next. */
export function summary(plan: PlanView, more: Text[] = []): Text[] {
  return standing(plan, [...more, ...next(plan.nextCommands)])
}

export function details(plan: Status, held: Text[], children: Text[]): Text[] {
  const { timestamps, attempt, totalSteps } = plan
  const facts = fields({
    Title: plan.title !== plan.action && plan.title,
    State: [[position(plan), attempt > 1 && `, attempt ${attempt}`]],
    Activity: plan.activity,
    Action: plan.action,
    Project: plan.project,
    Parent: plan.parentPlanId,
    'Undo of': plan.undoOf,
    'Undo plan': plan.undoPlanId,
    Steps: totalSteps > 0 && `${plan.lastCompletedStep + 1} of ${totalSteps} done`,
    Used: used(plan.usage),
    Budget: allowed(plan.budget),
    Checkpoint: plan.lastCheckpointId,
    Sandbox: plan.sandboxPath,
    Profile: plan.automationProfile,
    Labels: pairsOf(plan.labels),
    Created: ago(timestamps.createdAt),
    Updated: ago(timestamps.updatedAt),
  })
  const sections = [facts, usageTable(plan.stepUsage), children].filter((lines) => lines.length > 0)
  return [...summary(plan, held), ...sections.flatMap((lines) => ['', ...indent(lines)])]
}

/** A child plan, by the name that its parent calls it. */
export interface Relative {
  name: string
  plan: PlanView
  children: Relative[]
}

export function stepsDone({ lastCompletedStep, totalSteps }: PlanView): string {
  return `${lastCompletedStep + 1}/${totalSteps}`
}

function remarkOn(plan: PlanView): string {
  return (
    plan.errorMessage ?? plan.waitingFor?.question ?? (plan.state === 'paused' ? situation(plan) : used(plan.usage))
  )
}

export function familyTree(children: Relative[]): Text[] {
  const rows = outline(children, (child) => child.children).map(([lines, { name, plan }]) => [
    [lines, LOOKS[plan.state].mark, ' ', brief(name, 40)],
    plan.planId,
    position(plan),
    stepsDone(plan),
    dim(brief(remarkOn(plan))),
  ])
  return rows.length === 0 ? [] : columns([['CHILD', 'PLAN', 'STATE', 'STEPS'].map(dim), ...rows])
}
