import { isDeepStrictEqual } from 'node:util'
import { PlanchartError, type PlanHandle, type RegisteredAction } from '../../../index.ts'
import type { CliCommand } from '../command.ts'
import { detach, flag, include, landing, type NewPlanFlags, newPlan } from '../flags.ts'
import { type PromptFlags, planForPrompt, promptFlags } from '../prompt.ts'
import { standing } from '../render/plan.ts'
import { bold, dim, indent, next } from '../render/text.ts'
import { brief } from '../render/words.ts'
import type { Session } from '../session.ts'
import { consequences, isReadyToApply, start, work, worked } from '../work.ts'

interface Input extends NewPlanFlags, PromptFlags {
  file?: string
  project: string
  include?: string[]
  apply?: true
  detach?: true
  branch?: string
  message?: string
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
  const { file, project: folder, include, arg: args, key, label: labels, branch, message } = input
  if (!input.apply && (branch ?? message) !== undefined) {
    throw new PlanchartError('INVALID_INPUT', `--${branch === undefined ? 'message' : 'branch'} needs --apply`)
  }
  if ((file === undefined) === (input.prompt === undefined)) {
    throw new PlanchartError('INVALID_INPUT', 'Give either an action file or --prompt\nSee: planchart run --help')
  }
  const options = { args, include, key, labels, apply: { branch, message } }
  if (file === undefined) return planForPrompt(session, input, { path: folder, include }, options)
  const stray = promptFlags.find((option) => option.attributeName() in input)
  if (stray)
    throw new PlanchartError('INVALID_INPUT', `${stray.long} needs --prompt. With an action file, put it there`)
  const { projects, plans } = await session.runtime()
  await plans.checkFile(file, { path: folder, include }, options)
  const action = await register(session, file)
  const project = await projects.at(folder)
  return plans.use(action.name, { ...options, projects: [project.name] })
}

export const run: CliCommand = {
  usage: 'run [file]',
  summary: 'run an action file or a prompt on a project, and offer to apply the result',
  flags: [
    ...promptFlags,
    flag('--project <dir>', 'the folder to work on, or the name of a remote project').default('.', 'the current one'),
    include,
    ...newPlan,
    flag('--apply', 'apply the result without asking'),
    ...landing,
    detach,
  ],
  examples: [
    'run bump.yaml --arg version=1.2.0',
    'run --prompt "Add a --json flag to the list command" --check "npm test"',
    'run tidy.yaml --project ../site --include .env --apply --branch tidy',
    'run nightly.yaml --key nightly-42 --label team=web --apply',
  ],
  async run(session, input: Input) {
    const plan = await planFor(session, input)
    session.subject = plan
    const { title, project } = await plan.status()
    session.stderr.print([['Plan ', bold(plan.id), dim(`  ${brief(title)}, on ${project}`)]])
    const { detach, branch, message } = input
    // As the plan's goal, the apply outlasts this command, should the plan have to wait.
    const goal = input.apply && ({ through: 'apply', apply: { branch, message } } as const)
    if (detach || goal) return start(session, plan, { detach }, () => plan.carryOn({ detach, ...goal }))

    const executed = await work(session, plan, () => plan.carryOn())
    if (!isReadyToApply(executed) || !session.canAsk || !session.isForPeople) return worked(session, plan, executed)
    session.stderr.print(standing(executed, await consequences(plan)))
    if (!(await session.ask('Apply it to your project?'))) {
      const commands = [(await session.runtime()).commandLine('plan diff', plan.id), ...executed.nextCommands]
      return { ...worked(session, plan, executed), show: () => indent(next(commands)) }
    }
    return worked(session, plan, await work(session, plan, () => plan.apply()))
  },
}
