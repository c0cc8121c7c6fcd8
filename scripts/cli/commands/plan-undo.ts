import { type LandingOptions, type Outcome, PlanchartError, type PlanHandle } from '../../../index.ts'
import type { CliCommand } from '../command.ts'
import { LAST } from '../default-plan.ts'
import { flag, landing, noUndo } from '../flags.ts'
import { landingOf, offerToApply } from '../landing.ts'
import { openRequest, userName } from '../lookups.ts'
import { standing } from '../render/plan.ts'
import { bold, dim } from '../render/text.ts'
import { brief } from '../render/words.ts'
import type { Session } from '../session.ts'
import { work, worked } from '../work.ts'

interface Input extends LandingOptions {
  id: string
  apply?: true
  undo: boolean
  validate: boolean
}

async function offerToApprove(session: Session, plan: PlanHandle, held: Outcome): Promise<Outcome> {
  const request = held.waitingFor?.reason === 'approval' && held.waitingFor.requestId
  if (!request || !session.canAsk || !session.isForPeople) return held
  session.stderr.print(standing(held, (await openRequest(session, plan, held)).lines))
  if (!(await session.ask('Run these undos?'))) return held
  return work(session, plan, () => plan.approve({ request, by: userName() }))
}

/** An undo is the newest plan once it has landed, so the same command again would bring the change back. */
async function refuseRedo(session: Session, plan: PlanHandle): Promise<void> {
  const { state, undoOf } = await plan.status()
  if (state !== 'applied' || undoOf === null) return
  const runtime = await session.runtime()
  const ways = [runtime.commandLine('plan list', '--project', '.'), runtime.commandLine('plan undo', plan.id)]
  const problem = `Plan ${undoOf} is undone already. Name an earlier plan to undo, or this undo to bring the change back.`
  throw new PlanchartError('ILLEGAL_STATE', `${problem} Next: ${ways.join(', or ')}`)
}

export const undo: CliCommand = {
  usage: 'undo <id>',
  summary: 'take back an applied plan, with a new plan that does the opposite',
  flags: [
    flag('--apply', 'run the undos and apply the result, without asking'),
    noUndo,
    flag('--no-validate', 'only warn of a validation that fails without the change'),
    ...landing,
  ],
  examples: ['plan undo 7QX4', 'plan undo 7QX4 --apply --no-undo'],
  async run(session, input: Input) {
    const { id, undo, validate } = input
    const how = landingOf(input)
    const options = { undo, validate, apply: input.apply && how }
    const source = await session.planToMove(id)
    if (id === LAST) await refuseRedo(session, source)
    // It is made first, so that its work can be followed.
    const { planId, title, warnings } = await source.undo({ ...options, execute: false })
    for (const warning of warnings) session.warn(warning)
    const plan = await session.planToMove(planId)
    if (plan.id !== source.id) session.stderr.print([['Plan ', bold(plan.id), dim(`  ${brief(title)}`)]])
    const outcome = await work(session, plan, () => plan.undo(options))
    if (input.apply) return worked(session, plan, outcome)
    return offerToApply(session, plan, await offerToApprove(session, plan, outcome))
  },
}
