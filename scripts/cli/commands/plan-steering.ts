import { sep } from 'node:path'
import { PlanchartError, type RollbackReport } from '../../../index.ts'
import type { CliCommand } from '../command.ts'
import { chooseCheckpoint } from '../choose-checkpoint.ts'
import { flag, message, neverAsks, noUndo, reason, request, yes } from '../flags.ts'
import { rollbackEffects } from '../render/changes.ts'
import { summary } from '../render/plan.ts'
import { done, indent, MARKS, next, type Text } from '../render/text.ts'
import { moved, wentBack, work, worked } from '../work.ts'

interface Leaving {
  id: string
  reason?: string
  yes?: true
  undo: boolean
}

function rollbackLines(opening: Text, report: RollbackReport): Text[] {
  const { label, checkpoint } = report.rollbackSummary
  return [[opening, ` to "${label}" (${checkpoint})`], ...indent(rollbackEffects(report))]
}

const rollback: CliCommand = {
  usage: 'rollback <id> <checkpoint>',
  summary: 'take files and state back to a checkpoint, or undo a rollback',
  flags: [yes, flag('-d, --dry-run', 'only show what would change'), noUndo],
  asksForArgument: true,
  examples: ['plan rollback 7QX4 M2KD', 'plan rollback', 'plan rollback 7QX4 M2KD --dry-run'],
  async run(session, input: { id: string; checkpoint?: string; yes?: true; dryRun?: true; undo: boolean }) {
    const { id, yes, dryRun, undo } = input
    const checkpoint = input.checkpoint ?? (await chooseCheckpoint(session, id))
    const plan = await session.planToMove(id)
    if (dryRun || !yes) {
      const preview = await plan.rollback(checkpoint, { dryRun: true, undo })
      const lines = rollbackLines([MARKS.idle, ' The plan would go back'], preview)
      if (dryRun) return moved(session, preview, lines)
      await session.confirm('Roll back?', async () => lines)
    }
    const outcome = await work(session, plan, () => plan.rollback(checkpoint, { undo }), { isBack: true })
    const lines = rollbackLines([MARKS.done, ' Rolled back'], outcome)
    // With no step to run, the way on is to edit the files, and a wrapped program may be at that now.
    const isByHand = outcome.totalSteps === 0 && outcome.phase === 'execute'
    const shell = (await session.runtime()).commandLine('plan shell', plan.id)
    const isInside = outcome.sandboxPath !== null && `${process.cwd()}${sep}`.startsWith(outcome.sandboxPath + sep)
    const onward = isByHand ? (isInside ? [] : [shell, ...outcome.nextCommands]) : outcome.nextCommands
    return wentBack(session, plan, outcome, [...(yes ? lines : lines.slice(0, 1)), ...indent(next(onward))])
  },
}

const sync: CliCommand = {
  usage: 'sync <id>',
  summary: "merge the project's newer state into the sandbox",
  examples: ['plan sync 7QX4'],
  async run(session, { id }: { id: string }) {
    const outcome = await (await session.planToMove(id)).sync()
    const { conflicts, sandboxPath, nextCommands, state } = outcome
    if (conflicts.length > 0) {
      session.warn([`Resolve the conflict markers in the sandbox, ${sandboxPath}:`, ...conflicts].join('\n'))
    }
    const onward = nextCommands.filter(
      (command) => state !== 'constrained' || !command.includes(` sync ${outcome.planId}`),
    )
    const source = outcome.parentPlanId ? 'parent' : 'project'
    return moved(session, outcome, done(`The sandbox holds the ${source}'s latest state`, ...onward))
  },
}

const replan: CliCommand = {
  usage: 'replan <id>',
  alias: 'revert',
  summary: 'set the steps and their results aside, to choose again',
  flags: [reason, noUndo, neverAsks],
  examples: ['plan replan 7QX4 --reason "The API has changed"'],
  async run(session, { id, yes: _, ...options }: Leaving) {
    const plan = await session.planToMove(id)
    return wentBack(session, plan, await work(session, plan, () => plan.replan(options), { isBack: true }))
  },
}

const pause: CliCommand = {
  usage: 'pause <id>',
  summary: 'stop a running plan after its current step',
  flags: [
    flag('--now', 'stop the step too; it starts over on resume'),
    flag('--keep', 'with --now: keep what the step has written, and resume from there'),
  ],
  examples: ['plan pause 7QX4', 'plan pause 7QX4 --now'],
  async run(session, { id, now, keep }: { id: string; now?: true; keep?: true }) {
    if (keep && !now) throw new PlanchartError('INVALID_INPUT', '--keep needs --now')
    const plan = await session.planToMove(id)
    if (!now) session.stderr.setStatus('Waiting for the step to finish…')
    return moved(session, await plan.pause({ now, keep }).finally(() => session.stderr.setStatus(null)))
  },
}

const cancel: CliCommand = {
  usage: 'cancel <id>',
  summary: 'end a plan for good, undo its steps, and leave the project as it is',
  flags: [reason, noUndo, neverAsks],
  examples: ['plan cancel 7QX4 --reason "No longer needed"'],
  async run(session, { id, yes: _, ...options }: Leaving) {
    const plan = await session.planToMove(id)
    return wentBack(session, plan, await work(session, plan, () => plan.cancel(options), { isBack: true }))
  },
}

const prompt: CliCommand = {
  usage: 'prompt <id> <text>',
  summary: 'give guidance, answer a question, or ask for more',
  flags: [flag('--run', 'then go on; if no step is left, the text is the prompt of a new one'), request],
  examples: ['plan prompt 7QX4 "Keep the old names"', 'plan prompt 7QX4 "Now add tests" --run'],
  async run(session, { id, text, ...options }: { id: string; text: string; run?: true; request?: string }) {
    const plan = await session.planToMove(id)
    if (options.run) return worked(session, plan, await work(session, plan, () => plan.prompt(text, options)))
    const outcome = await plan.prompt(text, options)
    return moved(session, outcome, done('Noted. Steps that start from now on are told.', ...outcome.nextCommands))
  },
}

const fork: CliCommand = {
  usage: 'fork <id> [checkpoint]',
  summary: 'make a new plan that goes on from a checkpoint, by default the last',
  examples: ['plan fork 7QX4', 'plan fork 7QX4 M2KD'],
  async run(session, { id, checkpoint }: { id: string; checkpoint?: string }) {
    const source = await session.planToMove(id)
    const outcome = await source.fork(checkpoint)
    return moved(session, outcome, summary(outcome, [`It is a fork of ${source.id}.`]))
  },
}

const branch: CliCommand = {
  usage: 'branch <id> <name>',
  summary: 'put the last checkpoint on a branch of the project, for a draft',
  flags: [message],
  examples: ['plan branch 7QX4 draft/bump'],
  async run(session, { id, name, ...options }: { id: string; name: string; message?: string }) {
    const data = await (await session.plan(id)).branch(name, options)
    return { data, show: () => done(`The branch ${data.branch} is at commit ${data.commit.slice(0, 7)}`) }
  },
}

export const goingBack = [rollback, sync, replan]
export const steering = [prompt, fork, branch]
export const stopping = [pause, cancel]
