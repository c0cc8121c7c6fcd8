import type { DiffOptions, PlanHandle } from '../../../index.ts'
import type { CliCommand } from '../command.ts'
import { flag } from '../flags.ts'
import { descendants, openRequest } from '../lookups.ts'
import { artifactTable, patchLines } from '../render/changes.ts'
import { checkpointTable, errorList, eventTable, stepTable } from '../render/history.ts'
import { details } from '../render/plan.ts'
import type { Text } from '../render/text.ts'

function aboutPlan(name: string, summary: string): Omit<CliCommand, 'run'> {
  return {
    usage: `${name} <id>`,
    summary,
    examples: [`plan ${name} 7QX4`, `plan ${name} 7QX4 --format json`],
    isQuick: true,
  }
}

/** A command that reads one thing about a plan, and shows it. */
function report<Data extends object>(
  name: string,
  summary: string,
  read: (plan: PlanHandle) => Promise<Data>,
  show: (data: Data) => Text[],
): CliCommand {
  return {
    ...aboutPlan(name, summary),
    async run(session, { id }: { id: string }) {
      const data = await read(await session.plan(id))
      return { data, show: () => show(data) }
    },
  }
}

/** A report that is one list, whose items may each hold a step's output. */
function longReport<Item extends object>(
  name: string,
  summary: string,
  read: (plan: PlanHandle) => AsyncIterable<Item>,
  show: (items: AsyncIterable<Item>) => Promise<Text[]>,
): CliCommand {
  return {
    ...aboutPlan(name, summary),
    async run(session, { id }: { id: string }) {
      const items = read(await session.plan(id))
      return { data: {}, list: { name, items }, show: () => show(items) }
    },
  }
}

const status: CliCommand = {
  usage: 'status <id>',
  summary: 'show where a plan stands, what it has used, and what to do next',
  examples: ['plan status 7QX4', 'plan status 7QX4 --format json'],
  isQuick: true,
  async run(session, { id }: { id: string }) {
    const plan = await session.plan(id)
    const data = await plan.status()
    const show = async (): Promise<Text[]> => {
      const { lines, nextCommands } = await openRequest(session, plan, data)
      return details({ ...data, nextCommands }, lines, await descendants(session, data))
    }
    return { data, show }
  },
}

const diff: CliCommand = {
  usage: 'diff <id>',
  summary: "show the plan's changes as a patch",
  flags: [
    flag('--from <checkpoint>', 'start here (default: the project as the plan last saw it)'),
    flag('--to <checkpoint>', 'end here (default: the sandbox, with any edits made by hand)'),
  ],
  examples: ['plan diff 7QX4', 'plan diff 7QX4 --from M2KD --to P9TA'],
  isQuick: true,
  async run(session, { id, ...range }: DiffOptions & { id: string }) {
    const data = await (await session.plan(id)).diff(range)
    const show = (): Text[] => {
      if (session.stdout.isTerminal) return data.patch === '' ? ['No files differ.'] : patchLines(data.patch)
      // In a file or a pipe it is for `git apply`, which needs every byte.
      session.stdout.write(data.patch)
      return []
    }
    return { data, show }
  },
}

export const reports = [
  status,
  diff,
  report(
    'artifacts',
    'list the changed files, each with the step that last changed it',
    (plan) => plan.artifacts(),
    ({ artifacts }) => artifactTable(artifacts),
  ),
  report('errors', 'show every failure, and the ways to recover', (plan) => plan.errors(), errorList),
  longReport('steps', 'list the steps', (plan) => plan.streamSteps(), stepTable),
  report(
    'checkpoints',
    'list the checkpoints to roll back to',
    (plan) => plan.checkpoints(),
    ({ checkpoints }) => checkpointTable(checkpoints),
  ),
  longReport('events', "list the events in the plan's journal", (plan) => plan.streamEvents(), eventTable),
]
