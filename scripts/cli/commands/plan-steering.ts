import type { RollbackReport } from '../../../index.ts'
import type { Command } from '../command.ts'
import { flag, yes } from '../flags.ts'
import { rollbackEffects } from '../render/changes.ts'
import { done, indent, MARKS, next, type Text } from '../render/text.ts'
import { moved } from '../work.ts'

const reason = flag('--reason <text>', 'why, for the record')

function rollbackLines(opening: Text, report: RollbackReport): Text[] {
  const { label, checkpoint } = report.rollbackSummary
  return [[opening, ` to "${label}" (${checkpoint})`], ...indent(rollbackEffects(report))]
}

const rollback: Command = {
  usage: 'rollback <id> <checkpoint>',
  summary: 'take files and state back to a checkpoint, or undo a rollback',
  flags: [yes, flag('--dry-run', 'only show what would change')],
  examples: ['plan rollback 7QX4 M2KD', 'plan rollback 7QX4 M2KD --dry-run'],
  async run(session, { id, checkpoint, yes, dryRun }: { id: string; checkpoint: string; yes?: true; dryRun?: true }) {
    const plan = await session.planToMove(id)
    if (dryRun || !yes) {
      const preview = await plan.rollback(checkpoint, { dryRun: true })
      const lines = rollbackLines([MARKS.idle, ' The plan would go back'], preview)
      if (dryRun) return moved(session, preview, lines)
      await session.confirm('Roll back?', async () => lines)
    }
    const outcome = await plan.rollback(checkpoint)
    const lines = rollbackLines([MARKS.done, ' Rolled back'], outcome)
    return moved(session, outcome, [...(yes ? lines : lines.slice(0, 1)), ...indent(next(outcome.nextCommands))])
  },
}

const sync: Command = {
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
    return moved(session, outcome, done("The sandbox holds the project's latest state", ...onward))
  },
}

const replan: Command = {
  usage: 'replan <id>',
  summary: 'set the steps and their results aside, to choose again',
  flags: [reason],
  examples: ['plan replan 7QX4 --reason "The API has changed"'],
  async run(session, { id, ...options }: { id: string; reason?: string }) {
    return moved(session, await (await session.planToMove(id)).replan(options))
  },
}

const pause: Command = {
  usage: 'pause <id>',
  summary: 'stop a running plan after its current step',
  flags: [flag('--now', 'stop the step too; it starts over on resume')],
  examples: ['plan pause 7QX4', 'plan pause 7QX4 --now'],
  async run(session, { id, now }: { id: string; now?: true }) {
    const plan = await session.planToMove(id)
    if (!now) session.stderr.setStatus('Waiting for the step to finish…')
    return moved(session, await plan.pause({ now }).finally(() => session.stderr.setStatus(null)))
  },
}

const cancel: Command = {
  usage: 'cancel <id>',
  summary: 'end a plan for good, and leave the project as it is',
  flags: [reason],
  examples: ['plan cancel 7QX4 --reason "No longer needed"'],
  async run(session, { id, ...options }: { id: string; reason?: string }) {
    return moved(session, await (await session.planToMove(id)).cancel(options))
  },
}

export const steering = [rollback, sync, replan, pause, cancel]
