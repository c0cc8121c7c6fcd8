import type { PlanHandle } from '../../../index.ts'
import type { CliCommand } from '../command.ts'
import { descendants, openRequest } from '../lookups.ts'
import { artifactTable } from '../render/changes.ts'
import { checkpointTable, errorList, eventTable, stepTable } from '../render/history.ts'
import { details } from '../render/plan.ts'
import type { Text } from '../render/text.ts'
import { diff } from './plan-diff.ts'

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
