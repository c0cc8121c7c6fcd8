import { basename, relative } from 'node:path'
import { type LandingOptions, type Outcome, PlanchartError, type PlanHandle } from '../../../index.ts'
import type { CliCommand, Result } from '../command.ts'
import { EXIT } from '../exit.ts'
import { confine, flag, include, landing, type Pairs, pairs, repeated } from '../flags.ts'
import { landingOf, offerToApply } from '../landing.ts'
import { refuseBlanks, sayConfig } from '../prompt.ts'
import { summary } from '../render/plan.ts'
import { bold, dim, done, MARKS, type Text } from '../render/text.ts'
import type { Session } from '../session.ts'
import { moved, work, worked } from '../work.ts'

interface Visit extends LandingOptions {
  program: string[]
  apply?: true
}

interface WrapInput extends Visit {
  project?: string
  setup?: string
  check?: string[]
  include?: string[]
  confine?: true
  label?: Pairs
}

type Exited = Awaited<ReturnType<PlanHandle['shell']>>

const applyFlags = [flag('--apply', 'apply without asking, if the program and the checks succeed'), ...landing]

async function runProgram(session: Session, plan: PlanHandle, program: string[], cwd?: string): Promise<Exited> {
  const { path } = await plan.path()
  session.stderr.print([[MARKS.busy, ' In ', path], dim('  Changes are checkpointed. Exit to review and apply them.')])
  const onWarning = (message: string): void => session.warn(message)
  return session.lendTerminal((signal, stdio) =>
    plan.shell(program.length > 0 ? program : undefined, {
      cwd,
      env: session.storeVariables,
      stdio,
      signal,
      onWarning,
    }),
  )
}

/** After a failed check the way on is back into the sandbox. */
async function checked(session: Session, plan: PlanHandle, outcome: Outcome, program: string[] = []): Promise<Result> {
  if (outcome.errorDetails?.errorCategory !== 'validation' || outcome.state !== 'errored') {
    return worked(session, plan, outcome)
  }
  const runtime = await session.runtime()
  const isPlainName = /^[\w./-]+$/.test(program.join(' '))
  const shell = runtime.commandLine('plan shell', plan.id) + (isPlainName ? ` -- ${program[0]}` : '')
  const nextCommands = [shell, runtime.commandLine('plan validate', plan.id)]
  const errorDetails = { ...outcome.errorDetails, recoveryHint: 'Fix it in the sandbox, and validate again.' }
  return { ...worked(session, plan, outcome), show: () => summary({ ...outcome, errorDetails, nextCommands }) }
}

/** Validates what the program has left, shows it, and offers to apply it. */
async function review(
  session: Session,
  plan: PlanHandle,
  left: Outcome,
  input: Visit,
  hasFailed: boolean,
): Promise<Result> {
  if (!(await plan.moves()).validate) return moved(session, left)
  if ((await plan.diff({ patch: false })).files.length === 0) {
    const runtime = await session.runtime()
    const commands = ['plan shell', 'plan cancel'].map((command) => runtime.commandLine(command, plan.id))
    return moved(session, left, done('No files differ from your project.', ...commands))
  }
  const isReady = left.validated && left.state === 'complete'
  const outcome = isReady ? left : await work(session, plan, () => plan.validate())
  if (outcome.state !== 'complete') return checked(session, plan, outcome, input.program)
  if (!input.apply || hasFailed) return offerToApply(session, plan, outcome)
  return worked(session, plan, await work(session, plan, () => plan.apply(landingOf(input))))
}

/** A program that fails makes the command fail, unless a person applies its work all the same. */
async function finish(
  session: Session,
  { program, ...left }: Exited,
  conclude: (left: Outcome, hasFailed: boolean) => Promise<Result>,
): Promise<Result> {
  const hasFailed = program.exitCode !== 0
  const isStopping = session.interruption.signal.aborted
  if (hasFailed && !isStopping) {
    session.warn(
      `The program ${program.signal ? `was killed by ${program.signal}` : `exited with code ${program.exitCode}`}.`,
    )
  }
  const result = isStopping ? moved(session, left) : await conclude(left, hasFailed)
  const isApplied = 'state' in result.data && result.data.state === 'applied'
  const exitCode = result.exitCode || (hasFailed && !isApplied ? EXIT.failed : EXIT.ok)
  return { ...result, data: { ...result.data, program }, exitCode }
}

/** Gives a test of whether the sandbox is still as it is now, as far as checkpoints and the names of ignored files tell. */
async function snapshot(plan: PlanHandle): Promise<() => Promise<boolean>> {
  const look = async (): Promise<string> => JSON.stringify(await Promise.all([plan.checkpoints(), plan.ignoredFiles()]))
  const before = await look()
  return async () => (await look()) === before
}

export const wrap: CliCommand = {
  usage: 'wrap [program...]',
  summary: 'run an agent, an editor or your shell in a new sandbox, with checkpoints, and offer to apply its work',
  flags: [
    flag('-p, --project <dir>', 'the folder to work on (default: that of .planchart.yaml, or the current one)'),
    flag('--setup <command>', 'a command to run first in the sandbox, such as "npm ci"'),
    repeated('--check <command>', 'a command that must succeed at the end'),
    include,
    confine,
    pairs('--label', 'a label to find the plan by'),
    ...applyFlags,
  ],
  examples: [
    'wrap -- claude',
    'wrap',
    'wrap --check "npm test" --apply -m "Format the code" -- npx prettier --write .',
  ],
  async run(session, input: WrapInput) {
    const { program, project, setup, check: checks, include, label: labels } = input
    refuseBlanks({ setup: [setup], check: checks })
    // A message names the plan, and so holds for any later apply.
    const { message, ...others } = input
    const apply = landingOf(others)
    const runtime = await session.runtime()
    const config = await runtime.projects.config(project)
    const description = message ?? (program[0] ? `Changes made with ${basename(program[0])}` : 'Changes made by hand')
    // The flag asks for confinement, and the project may say what that allows.
    const confine = config?.confine ?? input.confine
    const plan = await runtime.plans.blank({ project, description, setup, checks, include, confine, labels, apply })
    session.subject = plan
    session.stderr.print([['Plan ', bold(plan.id), dim(`  on ${(await plan.status()).project}`)], sayConfig(config)])
    const opened = await work(session, plan, () => plan.open())
    if (opened.state !== 'complete') {
      // What stopped the setup may be the very thing that the program is to fix.
      const inside = opened.state === 'errored' && opened.sandboxPath ? runtime.commandLine('plan shell', plan.id) : []
      return worked(session, plan, { ...opened, nextCommands: opened.nextCommands.concat(inside) })
    }

    // An included file may have been edited, and no checkpoint would show that.
    const isUntouched = (include ?? config?.include)?.length ? async () => false : await snapshot(plan)
    const cwd = project === undefined && config ? relative(config.root, '.') : undefined
    const exited = await runProgram(session, plan, program, cwd).catch(async (error: unknown) => {
      const neverRan = error instanceof PlanchartError && error.code === 'NOT_FOUND'
      if (neverRan) await plan.cancel({ reason: error.message })
      throw error
    })
    return finish(session, exited, async (left, hasFailed) => {
      if (left.state !== 'complete' || !(await isUntouched())) return review(session, plan, left, others, hasFailed)
      const cancelled = await plan.cancel({ reason: 'Nothing was changed.' })
      return moved(session, { ...cancelled, warnings: [] }, done('Nothing was changed, so the plan is closed.'))
    })
  },
}

const shell: CliCommand = {
  usage: 'shell <id> [program...]',
  summary: 'run your shell or another program in the sandbox, with checkpoints, and offer to apply',
  flags: applyFlags,
  examples: ['plan shell 7QX4', 'plan shell 7QX4 -- claude --continue'],
  async run(session, input: Visit & { id: string }) {
    landingOf(input)
    const plan = await session.planToMove(input.id)
    const exited = await runProgram(session, plan, input.program)
    return finish(session, exited, (left, hasFailed) => review(session, plan, left, input, hasFailed))
  },
}

const path: CliCommand = {
  usage: 'path <id>',
  summary: "print the sandbox's folder",
  examples: ['plan path 7QX4'],
  isQuick: true,
  async run(session, { id }: { id: string }) {
    const data = await (await session.plan(id)).path()
    return { data, show: () => [data.path] }
  },
}

const checkpoint: CliCommand = {
  usage: 'checkpoint <id>',
  summary: 'checkpoint the sandbox as it is now',
  flags: [flag('--label <label>', 'a name to roll back to it by')],
  examples: ['plan checkpoint 7QX4', 'plan checkpoint 7QX4 --label tests-pass'],
  isQuick: true,
  async run(session, { id, label }: { id: string; label?: string }) {
    const plan = await session.planToMove(id)
    const outcome = await plan.checkpoint({ label })
    const named = label === undefined ? '' : `, "${label}"`
    const lines: Text[] = done(`The sandbox is at checkpoint ${outcome.lastCheckpointId}${named}`)
    return moved(session, outcome, lines)
  },
}

const validate: CliCommand = {
  usage: 'validate <id>',
  summary: 'run the validations on the sandbox as it is, and fix nothing',
  examples: ['plan validate 7QX4'],
  async run(session, { id }: { id: string }) {
    const plan = await session.planToMove(id)
    return checked(session, plan, await work(session, plan, () => plan.validate()))
  },
}

export const byHand = [shell, path, checkpoint, validate]
