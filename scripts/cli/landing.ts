import { type ApplyOptions, type LandingOptions, type Outcome, PlanchartError, type PlanHandle } from '../../index.ts'
import type { Result } from './command.ts'
import { diffLines } from './commands/plan-diff.ts'
import { landing } from './flags.ts'
import { standing } from './render/plan.ts'
import { dim, indent, next } from './render/text.ts'
import type { Session } from './session.ts'
import { consequences, isReadyToApply, work, worked } from './work.ts'

/** The flags of `landing`, for a command that applies only with `--apply`. */
export function landingOf(input: LandingOptions & { apply?: true }): LandingOptions {
  const given = landing.find((option) => option.attributeName() in input)
  if (given && !input.apply) throw new PlanchartError('INVALID_INPUT', `${given.long} needs --apply`)
  const { branch, message, commitPerStep, verify, push } = input
  return { branch, message, commitPerStep, verify, push }
}

export function applyQuestion({ branch, push }: LandingOptions): string {
  return `Apply it to ${branch === undefined ? 'your project' : `the branch ${branch}`}${push ? ', and push' : ''}?`
}

/** Shows what an apply would do, and asks. The answer `d` shows the diff, and asks again. */
export async function askToApply(session: Session, plan: PlanHandle, options: ApplyOptions = {}): Promise<boolean> {
  const { only: paths, except, cwd } = options
  const stakes = await consequences(plan, options)
  session.stderr.print(standing(await plan.status(), [...stakes, dim('Answer d to see the diff.')]))
  return session.ask(applyQuestion(options), async () =>
    diffLines(await plan.diff({ paths, except, cwd, renames: true })),
  )
}

/** The result of a command that has executed a plan. If there is a person to ask, they are asked to apply it. */
export async function offerToApply(session: Session, plan: PlanHandle, executed: Outcome): Promise<Result> {
  if (!isReadyToApply(executed) || !session.canAsk || !session.isForPeople) return worked(session, plan, executed)
  if (await askToApply(session, plan)) return worked(session, plan, await work(session, plan, () => plan.apply()))
  const commands = [(await session.runtime()).commandLine('plan diff', plan.id), ...executed.nextCommands]
  return { ...worked(session, plan, executed), show: () => indent(next(commands)) }
}
