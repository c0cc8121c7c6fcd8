import type { CorrectOptions, PlanHandle } from '../../../index.ts'
import type { CliCommand } from '../command.ts'
import { flag, noUndo, yes } from '../flags.ts'
import { correctionEffects, decisionTree, explanation } from '../render/decisions.ts'
import { indent, MARKS, next } from '../render/text.ts'
import type { Session } from '../session.ts'
import { moved, wentBack, work } from '../work.ts'

async function planOf(session: Session, decision: string): Promise<PlanHandle> {
  return (await session.runtime()).plans.ofDecision(decision)
}

export const tree: CliCommand = {
  usage: 'tree <id>',
  summary: 'show the decisions that were made',
  flags: [flag('--show-superseded', 'also those that have been undone')],
  examples: ['plan tree 7QX4', 'plan tree 7QX4 --show-superseded'],
  isQuick: true,
  async run(session, { id, ...options }: { id: string; showSuperseded?: true }) {
    const data = await (await session.plan(id)).tree(options)
    return { data, show: () => decisionTree(data.decisions) }
  },
}

export const explain: CliCommand = {
  usage: 'explain <decision>',
  summary: 'show what was decided, and why',
  examples: ['plan explain H4WE'],
  isQuick: true,
  async run(session, { decision }: { decision: string }) {
    const data = await (await planOf(session, decision)).explain(decision)
    return { data, show: () => explanation(data) }
  },
}

export const correct: CliCommand = {
  usage: 'correct <decision>',
  summary: 'change one decision, and plan the rest again',
  flags: [
    flag('--mode <mode>', 'go back to just before it, or keep everything and add steps')
      .choices(['revert', 'append'])
      .makeOptionMandatory(),
    flag('-g, --guidance <text>', 'what to do instead').makeOptionMandatory(),
    yes,
    flag('-d, --dry-run', 'only show what would be lost'),
    noUndo,
  ],
  examples: [
    'plan correct H4WE --mode revert --guidance "Use SQLite" --dry-run',
    'plan correct H4WE --mode append --guidance "Also add an index" --yes',
  ],
  async run(session, { decision, yes, dryRun, ...how }: CorrectOptions & { decision: string; yes?: true }) {
    const plan = (session.subject = await planOf(session, decision))
    if (dryRun || !yes) {
      const preview = await plan.correct(decision, { ...how, dryRun: true })
      const lines = [
        [MARKS.idle, ` Plan ${plan.id} would be corrected`],
        ...indent(correctionEffects(preview.impact, plan.id)),
      ]
      if (dryRun) return moved(session, preview, lines)
      await session.confirm('Correct it?', async () => lines)
    }
    const outcome = await work(session, plan, () => plan.correct(decision, how), { isBack: true })
    const lines = [...(yes ? correctionEffects(outcome.impact, plan.id) : []), ...next(outcome.nextCommands)]
    return wentBack(session, plan, outcome, [[MARKS.done, ` Corrected plan ${plan.id}`], ...indent(lines)])
  },
}
