import { type ApplyOptions, type LandingOptions, type Outcome, PlanchartError, type PlanHandle } from '../../index.ts'
import type { Result } from './command.ts'
import { diffLines } from './commands/plan-diff.ts'
import { landing } from './flags.ts'
import { standing } from './render/plan.ts'
import { bold, dim, indent, MARKS, next } from './render/text.ts'
import type { Session } from './session.ts'
import { consequences, isReadyToApply, work, worked } from './work.ts'

/** The flags of `landing`, for a command that applies only with `--apply`. */
export function landingOf(input: LandingOptions & { apply?: true }): LandingOptions {
  const given = landing.find((option) => option.attributeName() in input)
  if (given && !input.apply) throw new PlanchartError('INVALID_INPUT', `${given.long} needs --apply`)
  const { branch, message, commitPerStep, verify, push } = input
  return { branch, message, commitPerStep, verify, push }
}

/** Those of the options that say where and how a commit lands, as flags. */
export function landingFlags(options: LandingOptions): string[] {
  const { branch, commitPerStep, verify, push } = options
  const flags = [
    branch && `--branch ${branch}`,
    commitPerStep && '--commit-per-step',
    verify && '--verify',
    push && '--push',
  ]
  return flags.filter((flag) => typeof flag === 'string')
}

/** An apply has only its own flags, which must not pass in silence if the plan was begun with others. */
export async function warnOfDropped(session: Session, plan: PlanHandle, options: LandingOptions): Promise<void> {
  if (!isReadyToApply(await plan.status())) return
  const { apply: kept } = await plan.applyTerms()
  const given = landingFlags({ ...options, branch: options.branch && kept.branch })
  const dropped = landingFlags(kept).filter((flag) => !given.includes(flag))
  if (dropped.length > 0) session.warn(`The plan was to be applied with ${dropped.join(' ')}, which this apply lacks.`)
}

export function applyQuestion({ branch, push }: LandingOptions): string {
  return `Apply it to ${branch === undefined ? 'your project' : `the branch ${branch}`}${push ? ', and push' : ''}?`
}

/** Shows what an apply would do, and asks. The answer `d` shows the diff, and asks again. */
export async function askToApply(session: Session, plan: PlanHandle, options: ApplyOptions = {}): Promise<boolean> {
  const { only: paths, except, cwd } = options
  const stakes = [...(await consequences(plan, options)), dim('Answer d to see the diff.')]
  const view = await plan.status()
  // Why an earlier apply failed would read as the result of this one.
  const again = [[MARKS.idle, ' Plan ', bold(plan.id), ' would be applied anew'], ...indent(stakes)]
  session.stderr.print(view.errorMessage === null ? standing(view, stakes) : again)
  return session.ask(applyQuestion(options), async () =>
    diffLines(await plan.diff({ paths, except, cwd, renames: true })),
  )
}

/** The result of a command that has executed a plan. If there is a person to ask, they are asked to apply it. */
export async function offerToApply(session: Session, plan: PlanHandle, executed: Outcome): Promise<Result> {
  if (!isReadyToApply(executed) || !session.canAsk || !session.isForPeople) return worked(session, plan, executed)
  const { apply: options } = await plan.applyTerms()
  if (await askToApply(session, plan, options)) {
    return worked(session, plan, await work(session, plan, () => plan.apply(options)))
  }
  const commands = [(await session.runtime()).commandLine('plan diff', plan.id), ...executed.nextCommands]
  return { ...worked(session, plan, executed), show: () => indent(next(commands)) }
}
