import type { ExportReport, Finding, GcOptions, GcReport } from '../../../index.ts'
import type { CliCommand } from '../command.ts'
import { flag, type Pairs, pairs, repeated } from '../flags.ts'
import { columns } from '../render/table.ts'
import { done, hanging, indent, MARKS, next, type Text } from '../render/text.ts'
import { plural } from '../render/words.ts'

function advice({ message, command }: Pick<Finding, 'message' | 'command'>): Text[] {
  return [...hanging(MARKS.warning, message), ...indent(next(command ? [command] : []))]
}

function listPlans(plans: ExportReport['plans']): Text[] {
  return indent(columns(plans.map(({ planId, phase, state, action }) => [planId, `${phase}/${state}`, action])))
}

const doctor: CliCommand = {
  usage: 'doctor',
  summary: 'check the data folder, and say what to do',
  examples: ['doctor'],
  isQuick: true,
  async run(session) {
    const data = await (await session.runtime()).doctor()
    const { findings, plansChecked, dataDir } = data
    const checked = `Checked ${plural(plansChecked, 'plan')} in ${dataDir}`
    if (findings.length === 0) return { data, show: () => done(`${checked}. All is well.`) }
    session.warn(`${checked}, and found ${plural(findings.length, 'problem')}.`)
    return { data, show: () => findings.flatMap(advice) }
  },
}

function showCollection({ dryRun, removed, leftovers, kept }: GcReport): Text[] {
  const what = `${plural(removed.length, 'plan')} and ${plural(leftovers.length, 'leftover')}`
  return [
    ...done(`${dryRun ? 'Would remove' : 'Removed'} ${what}`),
    ...indent(columns(removed.map(({ planId, state, action }) => [planId, state ?? 'damaged', action]))),
    ...indent(columns(leftovers.map(({ kind, planId, where }) => [kind, planId, where]))),
    ...kept.flatMap(({ message, command }) => advice({ message: `Kept: ${message}`, command })),
  ]
}

const gc: CliCommand = {
  usage: 'gc',
  summary: 'remove old finished plans, the cache of setups, and what crashes left over',
  flags: [
    flag('--older-than <age>', 'how long ago a plan must have finished, such as 12h or 0s (default: 30d)'),
    repeated('--plan <id>', 'only this plan, whatever its age, and even if it is damaged'),
    flag('--include-unapplied', 'also plans with changes that were never applied'),
    flag('-d, --dry-run', 'show what would go, and remove nothing'),
  ],
  examples: ['gc --dry-run', 'gc --older-than 7d', 'gc --plan 7QX4 --include-unapplied'],
  isQuick: true,
  async run(session, { plan, ...options }: GcOptions & { plan?: string[] }) {
    const plans = plan && (await Promise.all(plan.map((id) => session.planId(id))))
    const data = await (await session.runtime()).gc({ ...options, plans })
    for (const warning of data.warnings) session.warn(warning)
    return { data, show: () => showCollection(data) }
  },
}

const exportPlans: CliCommand = {
  usage: 'export',
  summary: 'write plans, with their checkpoints and logs, to one file',
  flags: [
    flag('--out <file>', 'the file to write').makeOptionMandatory(),
    repeated('--plan <id>', 'only this plan (default: all)'),
  ],
  examples: ['export --out all.planchart', 'export --out bump.planchart --plan 7QX4'],
  isQuick: true,
  async run(session, { out, plan }: { out: string; plan?: string[] }) {
    const plans = plan && (await Promise.all(plan.map((id) => session.planId(id))))
    const data = await (await session.runtime()).export(out, { plans })
    for (const warning of data.warnings) session.warn(warning)
    const sentence = `Exported ${plural(data.plans.length, 'plan')} to ${data.file}`
    return { data, show: () => [...done(sentence), ...listPlans(data.plans)] }
  },
}

const importPlans: CliCommand = {
  usage: 'import <file>',
  summary: 'take in the plans of an exported file',
  flags: [pairs('--project', 'NAME=DIR: where a project is on this machine')],
  examples: ['import all.planchart', 'import bump.planchart --project site=./site'],
  isQuick: true,
  async run(session, { file, project: projects }: { file: string; project?: Pairs }) {
    const runtime = await session.runtime()
    const data = await runtime.import(file, { projects })
    for (const warning of data.warnings) session.warn(warning)
    const present = data.present.length > 0 ? `; ${plural(data.present.length, 'plan')} already here` : ''
    const show = (): Text[] => [
      ...done(`Imported ${plural(data.imported.length, 'plan')}${present}`),
      ...listPlans(data.imported),
      ...indent(next([runtime.commandLine('plan list')])),
    ]
    return { data, show }
  },
}

export const upkeep: CliCommand[] = [doctor, gc, exportPlans, importPlans]
