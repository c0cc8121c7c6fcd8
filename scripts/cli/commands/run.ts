import { statSync } from 'node:fs'
import { isDeepStrictEqual } from 'node:util'
import {
  type LandingOptions,
  type Outcome,
  PlanchartError,
  type PlanHandle,
  type RegisteredAction,
} from '../../../index.ts'
import type { CliCommand, Result } from '../command.ts'
import { DEFAULT_JOBS, runEach } from '../each.ts'
import {
  automationProfile,
  base,
  confine,
  count,
  detach,
  flag,
  include,
  landing,
  type NewPlanFlags,
  newPlan,
  repeated,
} from '../flags.ts'
import { landingOf, offerToApply } from '../landing.ts'
import { warnOfKept } from '../lookups.ts'
import { type PromptFlags, planForPrompt, promptFlags } from '../prompt.ts'
import { bold, dim } from '../render/text.ts'
import { brief } from '../render/words.ts'
import type { Session } from '../session.ts'
import { planOnly } from '../strategy.ts'
import { start, work } from '../work.ts'

interface Input extends NewPlanFlags, PromptFlags, LandingOptions {
  file?: string
  project?: string
  planOnly?: true
  each?: string[]
  jobs?: number
  automationProfile?: string
  include?: string[]
  confine?: true
  apply?: true
  detach?: true
  base?: string
}

/** Plans find their action by its name, so a file that takes the name of another action is worth a warning. */
async function register(session: Session, file: string): Promise<RegisteredAction> {
  const runtime = await session.runtime()
  const { action, replaced } = await runtime.actions.replace(file)
  if (!replaced || isDeepStrictEqual({ ...replaced, file: action.file }, action) || replaced.file === action.file)
    return action
  const source = replaced.file === null ? 'that a program registered' : `from ${replaced.file}`
  const effect = `New plans of it, and retry --reload, now take ${action.file}`
  session.warn(`This file has replaced the action ${action.name} ${source}. ${effect}. To keep both, rename one.`)
  return action
}

/** Checks all of the input before it stores any. */
async function planFor(session: Session, input: Input): Promise<PlanHandle> {
  const { file, project: folder = '.', include, arg: args, key, label: labels, base } = input
  const apply = landingOf(input)
  if ((file === undefined) === (input.prompt === undefined)) {
    throw new PlanchartError('INVALID_INPUT', 'Give either an action file or --prompt\nSee: planchart run --help')
  }
  const { automationProfile, confine } = input
  const options = {
    args,
    include,
    key,
    labels,
    automationProfile,
    confine,
    commands: input.commands,
    base,
    apply,
  }
  if (file === undefined) return planForPrompt(session, input, input.project, options)
  const stray = promptFlags.find((option) => option.attributeName() in input)
  if (stray)
    throw new PlanchartError('INVALID_INPUT', `${stray.long} needs --prompt. With an action file, put it there`)
  const { projects, plans } = await session.runtime()
  // The store's thread starts meanwhile. If it cannot, the next call says so.
  projects.list().catch(() => {})
  await plans.checkFile(file, { path: folder, include }, options)
  const action = await register(session, file)
  const project = await projects.at(folder)
  const plan = await plans.use(action.name, { ...options, projects: [project.name] })
  await warnOfKept(session, plan, { ...options, action: action.name })
  return plan
}

/** As the plan's goal, an apply outlasts this command, should the plan have to wait. */
function carryOn(plan: PlanHandle, input: Input): Promise<Outcome> {
  const { apply, detach } = input
  return plan.carryOn({ detach, ...(apply && { through: 'apply', apply: landingOf(input) }) })
}

function runInFolders(session: Session, input: Input, given: string[]): Promise<Result> {
  // `--each` takes all the words that follow it, for the sake of `repos/*`, and so also a file that comes last.
  const last = input.file === undefined && input.prompt === undefined && given.length > 1 ? given.at(-1) : undefined
  const endsWithFile = last !== undefined && statSync(last, { throwIfNoEntry: false })?.isDirectory() === false
  const file = endsWithFile ? last : input.file
  return runEach(session, {
    ...input,
    folders: endsWithFile ? given.slice(0, -1) : given,
    makePlan: (project, key) => planFor(session, { ...input, file, project, key }),
    move: (plan) => carryOn(plan, input),
  })
}

export const run: CliCommand = {
  usage: 'run [file]',
  summary: 'run an action file or a prompt on a project, and offer to apply the result',
  flags: [
    ...promptFlags,
    flag('-p, --project <dir>', 'the folder to work on, or the name of a remote project (default: the current one)'),
    repeated('--each <dirs...>', 'run a plan on each of these folders, and end with a table').conflicts('project'),
    count('--jobs <n>', `with --each: how many at once (default: ${DEFAULT_JOBS})`),
    include,
    base,
    ...newPlan,
    automationProfile,
    confine,
    flag('--plan-only', 'only choose the steps, and show them for review').conflicts(['apply', 'detach', 'each']),
    flag('--apply', 'apply the result without asking'),
    ...landing,
    detach,
  ],
  examples: [
    'run bump.yaml --arg version=1.2.0',
    'run --prompt "Add a --json flag to the list command" --check "npm test"',
    'run tidy.yaml --project ../site --include .env --apply --branch tidy',
    'run nightly.yaml --key nightly-42 --label team=web --apply',
    'run migrate.yaml --each repos/* --key node-22 --apply --branch node-22',
  ],
  async run(session, input: Input) {
    if (input.each) return runInFolders(session, input, input.each)
    if (input.jobs !== undefined) throw new PlanchartError('INVALID_INPUT', '--jobs needs --each')
    const plan = await planFor(session, input)
    session.subject = plan
    const { title, project } = await plan.status()
    session.stderr.print([['Plan ', bold(plan.id), dim(`  ${brief(title)}, on ${project}`)]])
    if (input.planOnly) return planOnly(session, plan)
    const { detach, apply } = input
    if (detach || apply) return start(session, plan, { detach }, () => carryOn(plan, input))

    return offerToApply(session, plan, await work(session, plan, () => plan.carryOn()))
  },
}
