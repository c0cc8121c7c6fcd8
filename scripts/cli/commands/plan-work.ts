import type { ApplyOptions, PlanHandle, Reach, ResumeOptions, RetryOptions } from '../../../index.ts'
import type { CliCommand, Result } from '../command.ts'
import { Declined } from '../exit.ts'
import { by, detach, flag, landing, noUndo, repeated, request, yes } from '../flags.ts'
import { applyQuestion, askToApply, landingFlags, warnOfDropped } from '../landing.ts'
import { undosOfRetry, userName } from '../lookups.ts'
import { undoList } from '../render/changes.ts'
import { position, standing } from '../render/plan.ts'
import { fields } from '../render/table.ts'
import { indent } from '../render/text.ts'
import type { Session } from '../session.ts'
import { goOn, owesUndos, start } from '../work.ts'
import { use } from './plan-use.ts'

function phase(name: 'strategize' | 'execute', summary: string, flags?: CliCommand['flags']): CliCommand {
  return {
    usage: `${name} <id>`,
    summary,
    flags,
    examples: [`plan ${name} 7QX4`],
    async run(session, { id, ...reach }: Reach & { id: string }) {
      const plan = await session.planToMove(id)
      return start(session, plan, reach, () => (reach.detach ? plan.execute(reach) : plan[name]()))
    },
  }
}

const apply: CliCommand = {
  usage: 'apply <id>',
  summary: 'merge the result into the project, wholly or not at all',
  flags: [
    yes,
    flag('--no-commit', 'write the files, and leave them uncommitted').conflicts([
      'branch',
      'message',
      'commitPerStep',
      'verify',
      'push',
    ]),
    repeated('--only <path>', 'apply only the changes to this file or folder'),
    repeated('--except <path>', 'leave out the changes to this file or folder'),
    ...landing,
    flag('--expect-checkpoint <checkpoint>', 'refuse if the sandbox has moved since this one, which you reviewed'),
    detach,
  ],
  examples: [
    'plan apply 7QX4',
    'plan apply 7QX4 --only src --except src/debug.ts --verify',
    'plan apply 7QX4 --yes --branch release --message "Release 1.2.0"',
  ],
  async run(session, input: ApplyOptions & Reach & { id: string; yes?: true; commit: boolean }) {
    const { id, yes, commit, ...given } = input
    const options = { ...given, noCommit: !commit, cwd: process.cwd() }
    const plan = await session.planToMove(id)
    await warnOfDropped(session, plan, options)
    if (!yes && (await plan.check('apply', options))) {
      const isApplied = (await plan.status()).applied !== null
      const question = isApplied ? 'Push its commit?' : applyQuestion(options)
      session.needTerminal(question)
      if (!(await (isApplied ? session.ask(question) : askToApply(session, plan, options)))) throw new Declined()
    }
    return start(session, plan, options, () => plan.apply(options))
  },
}

/** Flags that were given to an earlier command may act now. */
async function howItLands(plan: PlanHandle): Promise<string | false> {
  const [{ phase }, { apply, appliesUnasked }] = await Promise.all([plan.status(), plan.applyTerms()])
  const flags = landingFlags(apply).join(' ')
  if (phase === 'apply') return flags !== '' && `It applies with ${flags}.`
  return appliesUnasked && `It is then applied without a question${flags && `, with ${flags}`}.`
}

/** What the person agrees to, when a command takes up work that has been started before. */
function confirmRerun(
  session: Session,
  plan: PlanHandle,
  verb: string,
  stake: string,
  options: RetryOptions = {},
): Promise<void> {
  return session.confirm(`${verb} the plan?`, async () => [
    ...standing(await plan.status()).slice(0, 1),
    ...indent([stake, await howItLands(plan), ...undoList(await undosOfRetry(plan, options), plan.id)]),
  ])
}

const WRITES = 'Going on writes to your project.'

const retry: CliCommand = {
  usage: 'retry <id>',
  summary: 'try again after a failure, from the first unfinished step',
  flags: [
    yes,
    flag('--reload', 'take the action as it is now, from its file if it has one'),
    flag('--from-start', 'first roll back to before the first step'),
    flag('--fresh', "drop the unfinished step's recorded calls, so that it makes them again"),
    noUndo,
    detach,
  ],
  examples: ['plan retry 7QX4', 'plan retry 7QX4 --reload --yes'],
  async run(session, { id, yes, ...options }: RetryOptions & { id: string; yes?: true }) {
    const plan = await session.planToMove(id)
    const { phase } = await plan.status()
    if (!yes && phase !== 'strategize' && (await plan.check('retry', options))) {
      const reruns = `${options.fromStart ? 'Every step' : 'Unfinished work'} runs again, with any effects outside the sandbox.`
      const onlyUndoes = !options.fromStart && (await owesUndos(plan))
      const undoes = `The undos that are left ${options.undo ? 'run now' : 'are skipped'}.`
      const stake = phase === 'apply' && !options.fromStart ? WRITES : reruns
      await confirmRerun(session, plan, 'Retry', onlyUndoes ? undoes : stake, options)
    }
    return goOn(session, plan, options, () => plan.retry(options))
  },
}

async function resumeSummary(plan: PlanHandle): Promise<Result> {
  const data = await plan.resumeSummary()
  const { nextStepIndex, totalSteps, undoing } = data
  const facts = {
    Plan: data.planId,
    State: [position(data)],
    Finished: `${nextStepIndex} of ${totalSteps} steps`,
    'Next step': nextStepIndex < totalSteps && `${nextStepIndex + 1} of ${totalSteps}`,
    Checkpoint: data.lastCheckpointId,
    Commit: data.sandboxRef,
    Decision: data.decisionId,
    'To finish': undoing?.reason,
  }
  return { data, show: () => [...fields(facts), ...undoList(undoing?.undos ?? [], plan.id)] }
}

const resume: CliCommand = {
  usage: 'resume <id>',
  summary: 'go on after a pause, a wait or a crash, or approve a held step',
  flags: [
    yes,
    request,
    by,
    flag('--now', 'end a sleep early'),
    flag('-d, --dry-run', 'only show where the plan would go on from').conflicts(['detach', 'now', 'request', 'by']),
    detach,
  ],
  examples: ['plan resume 7QX4', 'plan resume 7QX4 --dry-run'],
  async run(session, { id, yes, dryRun, ...options }: ResumeOptions & { id: string; yes?: true; dryRun?: true }) {
    const plan = await session.planToMove(id)
    if (dryRun) return resumeSummary(plan)
    if (!yes && (await plan.status()).phase === 'apply' && (await plan.check('resume'))) {
      await confirmRerun(session, plan, 'Resume', WRITES)
    }
    return goOn(session, plan, options, () => plan.resume({ by: userName(), ...options }))
  },
}

export const forward = [
  use,
  phase('execute', 'run the steps and validations in the sandbox', [detach]),
  apply,
  phase('strategize', 'only choose the steps'),
]

export const recovery = [retry, resume]
