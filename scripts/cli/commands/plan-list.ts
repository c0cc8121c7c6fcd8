import { existsSync } from 'node:fs'
import { resolve } from 'node:path'
import { type ListOptions, PHASES, type Project, STATES } from '../../../index.ts'
import type { CliCommand } from '../command.ts'
import { count, flag, type Pairs, pairs } from '../flags.ts'
import { planTable } from '../render/plan-list.ts'

/** A project's name wins over a folder that is spelled alike. */
function placeOf(given: string | undefined, projects: Project[]): Pick<ListOptions, 'project' | 'folder'> {
  if (given === undefined) return {}
  const isName = projects.some(({ name }) => name === given || name === `local/${given}`)
  return !isName && (/^[./]/.test(given) || existsSync(given)) ? { folder: resolve(given) } : { project: given }
}

export const list: CliCommand = {
  usage: 'list [pattern]',
  summary: 'list plans, the newest first; a pattern is a regular expression for their titles',
  flags: [
    flag('--phase <phase>', 'only in this phase').choices(PHASES),
    flag('--state <state>', 'only in this state; open is any that is not final').choices([...STATES, 'open']),
    flag('-p, --project <name>', 'only on this project, or on the one that this folder is in'),
    flag('--action <name>', 'only of this action'),
    pairs('--label', 'only with this label'),
    count('--limit <n>', 'at most this many'),
  ],
  examples: ['plan list', 'plan list --project . --state open', 'plan list "bump|release" --label team=web --limit 20'],
  isQuick: true,
  async run(session, input: ListOptions & { label?: Pairs }) {
    const { label: labels, project, ...filter } = input
    const runtime = await session.runtime()
    const projects = await runtime.projects.list()
    const { plans, damaged } = await runtime.plans.list({ ...filter, ...placeOf(project, projects), labels })
    for (const { message } of damaged) session.warn(message)
    const isFiltered = Object.values(input).some((value) => value !== undefined)
    const whenEmpty = isFiltered ? 'No plan matches.' : 'There are no plans yet. See: planchart run --help'
    return { data: { plans }, show: () => planTable(plans, projects, whenEmpty) }
  },
}
