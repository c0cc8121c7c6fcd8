import { type StdioOptions, spawn } from 'node:child_process'
import { once } from 'node:events'
import { existsSync } from 'node:fs'
import { resolve } from 'node:path'
import { PlanchartError } from '../../machines/model/errors.ts'
import { isAtRest } from '../../machines/model/plan.ts'
import type { Entry } from '../../store/journal.ts'
import { inheritedBy } from '../activities/environment.ts'
import { argumentVariables } from '../input/arguments.ts'
import { loadInput } from '../input/load.ts'
import { FileWatch } from '../live/file-watch.ts'
import type { Launch } from '../options.ts'
import { confinementOf } from '../plans/confinement.ts'
import { findProject, rootOf } from '../plans/files.ts'
import { view } from '../plans/view.ts'
import { findProgram } from '../processes/index.ts'
import type { Services } from '../services.ts'
import type { PlanHandle } from './handle.ts'
import type { Outcome } from './handle-types.ts'

export interface ShellOptions {
  /** Where the program starts, from the project's folder. If the sandbox has no such folder, it starts in that one. */
  cwd?: string
  /** Variables to add. */
  env?: Record<string, string | undefined>
  /** As for `spawn`. Default: `'inherit'`, which gives the program this process's terminal. */
  stdio?: StdioOptions
  /** Ends the program, as closing its terminal would. */
  signal?: AbortSignal
  /** Hears what a checkpoint warns of, or why none can be taken, while the program still runs. */
  onWarning?: (message: string) => void
}

export interface ProgramExit {
  /** Null if a signal ended it. */
  exitCode: number | null
  signal: string | null
}

/** The terminal sends these to this process too. They are meant for the program, so we sit them out as system(3) does. */
const KEYBOARD_SIGNALS = ['SIGINT', 'SIGQUIT'] as const

function noSuchProgram(program: string): PlanchartError {
  return new PlanchartError('NOT_FOUND', `There is no program "${program}".`)
}

/** As a step's command is launched, but without the owner's mark: whoever cleans up after a crash must leave it alive. */
async function launchOf(
  services: Services,
  entry: Entry,
  folder: string,
  argv: string[] | undefined,
  { cwd = '.', env }: ShellOptions,
): Promise<Launch> {
  const { body: plan } = entry
  const [input, project, { definition }] = await Promise.all([
    loadInput(),
    findProject(services, plan),
    services.journal.history(entry),
  ])
  const given = services.env ? input.parseEnvironment(await services.env(view(services, entry))) : process.env
  const isHere = project !== undefined && !project.remote
  const roots = isHere ? { project: rootOf(plan, project), sandbox: rootOf(plan, { path: folder }) } : undefined
  const start = existsSync(resolve(folder, cwd)) ? resolve(folder, cwd) : folder
  const own = { ...argumentVariables(definition.args), PLAN_ID: plan.id, PWD: start, OLDPWD: undefined }
  let launch: Launch = {
    argv: argv ?? [given.SHELL || '/bin/sh'],
    cwd: start,
    env: { ...inheritedBy(given, roots, services.dataDir), ...own, ...env },
  }
  if (services.exec) {
    const wrapped = input.parseLaunch(await services.exec(launch, view(services, entry)))
    launch = { argv: wrapped.argv, cwd: wrapped.cwd ?? launch.cwd, env: wrapped.env ?? launch.env }
  }
  const rules = await confinementOf(services, plan, definition)
  if (!rules) return launch
  const { confine, whyUnconfinable } = await import('../confinement/index.ts')
  const problem = await whyUnconfinable(folder)
  if (problem !== undefined) throw new PlanchartError('ILLEGAL_STATE', problem)
  // From inside, a missing program would look like one that had run and failed.
  const [program = ''] = launch.argv
  if (!program.includes('/') && !findProgram(program, launch.env)) throw noSuchProgram(program)
  return confine(services, { plan, rules, root: rootOf(plan, { path: folder }), env: given }, launch)
}

async function runInTerminal(
  { argv: [program = '', ...args], cwd, env }: Launch,
  { stdio = 'inherit', signal }: ShellOptions,
  graceMs: number,
): Promise<ProgramExit> {
  signal?.throwIfAborted()
  const child = spawn(program, args, { cwd, env, stdio })
  let killer: NodeJS.Timeout | undefined
  const ignore = (): void => {}
  // An interactive shell ignores SIGTERM.
  const hangUp = (): void => {
    child.kill('SIGHUP')
    killer = setTimeout(() => child.kill('SIGKILL'), graceMs)
  }
  signal?.addEventListener('abort', hangUp)
  for (const name of KEYBOARD_SIGNALS) process.on(name, ignore)
  try {
    const [exitCode, signal] = await once(child, 'exit')
    return { exitCode, signal }
  } catch (cause) {
    const { code } = cause as NodeJS.ErrnoException
    if (code === 'ENOENT') throw noSuchProgram(program)
    throw new PlanchartError('IO_ERROR', `"${program}" could not be started (${code}).`, { cause })
  } finally {
    clearTimeout(killer)
    signal?.removeEventListener('abort', hangUp)
    for (const name of KEYBOARD_SIGNALS) process.off(name, ignore)
  }
}

/** A plan that is at work, has ended or has been replanned has no files of the program's to save. */
function hasMovedOn(error: unknown): boolean {
  return error instanceof PlanchartError && ['PLAN_OWNED', 'ILLEGAL_STATE'].includes(error.code)
}

/** It holds the plan only for each checkpoint, so that any other command can come in between. */
async function keepCheckpoints(
  plan: PlanHandle,
  root: string,
  signal: AbortSignal,
  warn: (message: string) => void,
): Promise<void> {
  const files = new FileWatch(root, async () => (await plan.ignoredFiles()).paths)
  const isStill = (): Promise<boolean> =>
    files.settled(signal).then(
      () => true,
      () => false,
    )
  for (let failures = 0; await isStill(); ) {
    try {
      for (const warning of (await plan.checkpoint()).warnings) warn(warning)
      failures = 0
    } catch (error) {
      if (hasMovedOn(error)) continue
      // One failure is to be expected: a Ctrl-C also ends our git, and the program's own may hold the index.
      if (++failures === 1) files.recheck()
      else warn(`No checkpoint could be taken. ${(error as Error).message}`)
    }
  }
  files.close()
}

export async function shell(
  services: Services,
  plan: PlanHandle,
  read: () => Promise<Entry>,
  program: readonly string[] | undefined,
  options: ShellOptions,
): Promise<Outcome & { program: ProgramExit }> {
  const argv = (await loadInput()).parseProgram(program)
  const { path } = await plan.path()
  const entry = await read()
  if (!isAtRest(entry.body)) {
    const advice = `Next: ${services.planCommandLine(plan.id)('pause')}`
    throw new PlanchartError('PLAN_OWNED', `Plan ${plan.id} is at work in its sandbox. ${advice}`)
  }
  const launch = await launchOf(services, entry, path, argv, options)

  const warnings = new Set<string>()
  const warn = (message: string): void => {
    if (!warnings.has(message)) options.onWarning?.(message)
    warnings.add(message)
  }
  const exited = new AbortController()
  const keeping = keepCheckpoints(plan, rootOf(entry.body, { path }), exited.signal, warn)
  const exit = await runInTerminal(launch, options, services.graceMs).finally(() => {
    exited.abort()
    return keeping
  })
  const last = await plan.checkpoint().catch(async (error: unknown): Promise<Outcome> => {
    if (!hasMovedOn(error)) throw error
    const { stepUsage: _, ...now } = await plan.status()
    return { ...now, warnings: [] }
  })
  return { ...last, warnings: [...new Set([...warnings, ...last.warnings])], program: exit }
}
