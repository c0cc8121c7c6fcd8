import { PlanchartError } from '../../../index.ts'
import type { CliCommand } from '../command.ts'
import { automationProfile, base, invariants, type NewPlanFlags, newPlan, repeated } from '../flags.ts'
import { warnOfKept } from '../lookups.ts'
import { moved } from '../work.ts'
import { addInvariants } from './invariant.ts'

interface Input extends NewPlanFlags {
  action: string
  project?: string
  flagged?: string[]
  automationProfile?: string
  invariant?: string[]
}

/** Under its own name it would be lost to the argument. It collects, so that a second project is refused by name. */
const projectFlag = Object.assign(repeated('-p, --project <name>', ''), {
  description: 'the project, in place of the argument',
  attributeName: () => 'flagged',
})

export const use: CliCommand = {
  usage: 'use <action> [project]',
  summary: 'make a plan from an action, without starting it',
  flags: [projectFlag, ...newPlan, base, automationProfile, invariants('a rule for this plan')],
  examples: ['plan use bump site --arg version=1.2.0', 'plan use bump site --key release-12 --label team=web'],
  isQuick: true,
  async run(session, { action, project, flagged = [], invariant, arg: args, label: labels, ...rest }: Input) {
    const projects = [...new Set([project ?? [], flagged].flat())]
    if (projects.length > 1) {
      throw new PlanchartError(
        'INVALID_INPUT',
        'A plan has at most one project. For several, see: planchart run --each',
      )
    }
    const options = { ...rest, projects, args, labels }
    const plan = await (await session.runtime()).plans.use(action, options)
    await addInvariants(session, 'plan', plan.id, invariant)
    await warnOfKept(session, plan, { ...options, action })
    return moved(session, { ...(await plan.status()), warnings: [] })
  },
}
