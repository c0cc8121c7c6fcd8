import type { ApplyOptions, Outcome, PlanHandle, Reach } from '../../index.ts'
import type { Result } from './command.ts'
import { EXIT, exitCodeOfWork } from './exit.ts'
import { Follower } from './follower.ts'
import { openRequest } from './lookups.ts'
import { fileList } from './render/changes.ts'
import { withoutOldNames } from './render/diff.ts'
import { headline, standing, summary } from './render/plan.ts'
import { dim, indent, next, plainly, type Text } from './render/text.ts'
import { brief } from './render/words.ts'
import type { Session } from './session.ts'

interface Showing {
  isBack?: boolean
  /** For one of several plans that work at once: what opens each of its lines. */
  name?: string
}

/** Makes a move that starts work, and shows that work on stderr until the plan is at rest. */
export async function work<Report extends Outcome>(
  session: Session,
  plan: PlanHandle,
  move: () => Promise<Report>,
  { isBack = false, name }: Showing = {},
): Promise<Report> {
  const follower = await Follower.start(session, plan, name === undefined ? [] : [name])
  // Most moves back have nothing to undo, and so nothing to show.
  if (isBack) follower.progress.hush()
  const { signal } = session.interruption
  const onStop = (): void => follower.progress.stopping()
  signal.addEventListener('abort', onStop)
  try {
    signal.throwIfAborted()
    if (name !== undefined || plan === session.subject) session.working.add(plan)
    const outcome = await move()
    await follower.catchUp()
    for (const warning of outcome.warnings) session.warn(name === undefined ? warning : `${name}: ${warning}`)
    return outcome
  } finally {
    session.working.delete(plan)
    signal.removeEventListener('abort', onStop)
    await follower.stop()
  }
}

/** The result of any move: the plan, with its warnings as messages. */
export function moved(session: Session, outcome: Outcome, lines: Text[] = summary(outcome)): Result {
  const { warnings, ...plan } = outcome
  for (const warning of warnings) session.warn(warning)
  return { data: plan, show: () => lines }
}

/** The result of a move that started work, whose exit code says how far that got. */
export function worked(session: Session, plan: PlanHandle, outcome: Outcome): Result {
  const exitCode = exitCodeOfWork(outcome)
  if (exitCode !== EXIT.ok) {
    const advice = outcome.nextCommands.slice(0, 1).map((command) => `Next: ${command}`)
    const text = [plainly(headline(outcome)), outcome.errorMessage ?? outcome.waitingFor?.question ?? [], advice]
      .flat()
      .join('\n')
    session.messages.push({ level: exitCode === EXIT.stoppedShort ? 'warn' : 'error', text })
  }
  const show = async (): Promise<Text[]> => {
    if (isReadyToApply(outcome)) return summary(outcome, await changes(plan))
    const { lines, nextCommands } = await openRequest(session, plan, outcome)
    return summary({ ...outcome, nextCommands }, lines)
  }
  return { ...moved(session, outcome), show, exitCode }
}

/** The result of a move back, which has not got there if an undo stopped it. */
export function wentBack(session: Session, plan: PlanHandle, outcome: Outcome, lines?: Text[]): Result {
  return outcome.state === 'errored' ? worked(session, plan, outcome) : moved(session, outcome, lines)
}

/** Makes a move that starts work: here, as far as rest, or with `detach` by handing it to the workers. */
export async function start(
  session: Session,
  plan: PlanHandle,
  { detach }: Reach,
  move: () => Promise<Outcome>,
): Promise<Result> {
  if (!detach) return worked(session, plan, await work(session, plan, move))
  const outcome = await move()
  const isAtRest = outcome.substate === null || outcome.substate === 'waiting'
  if (isAtRest) return worked(session, plan, outcome)
  const wait = (await session.runtime()).commandLine('plan wait', plan.id)
  const handedOver = { ...outcome, nextCommands: [wait, ...outcome.nextCommands] }
  return moved(session, handedOver, [...standing(outcome), ...indent(next([wait]))])
}

/** A plan that has failed takes guidance, unless it has undos left. */
export async function owesUndos(plan: PlanHandle): Promise<boolean> {
  const { retry, prompt } = await plan.moves()
  return retry !== undefined && prompt === undefined
}

/** `start` for a retry or a resume, which has succeeded if it finishes a move back whose undos had stopped. */
export async function goOn(
  session: Session,
  plan: PlanHandle,
  reach: Reach,
  move: () => Promise<Outcome>,
): Promise<Result> {
  if (reach.detach || !(await owesUndos(plan))) return start(session, plan, reach, move)
  const outcome = await work(session, plan, move)
  return ['queued', 'cancelled'].includes(outcome.state) ? moved(session, outcome) : worked(session, plan, outcome)
}

export function isReadyToApply({ phase, state }: Pick<Outcome, 'phase' | 'state'>): boolean {
  return phase === 'execute' && state === 'complete'
}

/** The files that applying the plan would change. */
export async function changes(plan: PlanHandle): Promise<Text[]> {
  return fileList((await plan.diff({ patch: false })).files)
}

/** The same, for a person who is asked to apply it: with what is left out, and what goes when the sandbox does. */
export async function consequences(plan: PlanHandle, { only, except, cwd }: ApplyOptions = {}): Promise<Text[]> {
  const [{ files: all }, { paths }] = await Promise.all([plan.diff({ patch: false }), plan.ignoredFiles()])
  const files = (only ?? except) ? (await plan.diff({ paths: only, except, cwd, patch: false })).files : all
  const chosen = new Set(files.map(({ path }) => path))
  const leftOut = withoutOldNames(all).flatMap(({ path }) => (chosen.has(path) ? [] : path))
  return [
    ...fileList(files),
    leftOut.length > 0 && `It leaves out: ${brief(leftOut.join(', '), 400)}`,
    paths.length > 0 && dim(`Ignored by git, so removed with the sandbox: ${brief(paths.join(', '), 400)}`),
  ]
}
