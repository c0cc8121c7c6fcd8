import { existsSync, realpathSync } from 'node:fs'
import { delimiter, dirname, resolve } from 'node:path'
import { WorkError } from '../../machines/model/errors.ts'
import { withoutGitVariables } from '../../store/git/environment.ts'
import { isWithin, repoint } from '../../store/git/sandbox/repoint.ts'
import { argumentVariables } from '../input/arguments.ts'
import type { Launch } from '../options.ts'
import { findProject, rootOf } from '../plans/files.ts'
import type { Activity } from './activity.ts'
import type { Try } from './try.ts'

type Env = Launch['env']

/** The top of the project's working tree, and of the copy that a try works in. */
export interface Roots {
  project: string
  sandbox: string
}

/** The user's own folders stay where they are, also in a project that is the home folder. */
const PERSONAL = /^(HOME|TMPDIR|XDG_\w+|PLANCHART_\w+|GIT_CONFIG_\w+)$/
const ACTIVATED = ['VIRTUAL_ENV', 'CONDA_PREFIX']
/** The shell's and npm's notes on how this process was started, whose targets no command relies on. */
const INCIDENTAL = /^(_|PATH|OLDPWD|PWD|npm_\w+)$/

async function findRoot({ services, plan }: Activity): Promise<string | undefined> {
  const project = await findProject(services, plan)
  return project && !project.remote ? rootOf(plan, project) : undefined
}

/** Undefined unless the project is on this machine. */
export async function rootsOf(attempt: Try): Promise<Roots | undefined> {
  const { activity } = attempt
  const project = await (activity.run.projectRoot ??= findRoot(activity))
  return project === undefined ? undefined : { project, sandbox: rootOf(activity.plan, { path: attempt.cwd }) }
}

/** A path may reach the project through a link, as all under `/tmp` do on macOS. */
function throughLinks(path: string, root: string): string {
  // Two slashes are what is left of a URL.
  if (!/^\/[^/]/.test(path) || isWithin(root, path)) return path
  let existing = path
  while (!existsSync(existing)) existing = dirname(existing)
  const real = realpathSync.native(existing) + path.slice(existing.length)
  return isWithin(root, real) ? real : path
}

function toSandbox(value: string, { project, sandbox }: Roots, kept: string[]): string {
  const parts = value.split(delimiter).map((part) => throughLinks(part, project))
  const changed = repoint(parts.join(delimiter), project, sandbox, kept)
  return changed.includes(sandbox) ? changed : value
}

/** Of the places in the project that a variable named, those that the sandbox has no copy of. */
function lostPlaces(value: string | undefined, { project, sandbox }: Roots): string[] {
  return (value ?? '')
    .split(delimiter)
    .filter((path) => isWithin(sandbox, path) && !existsSync(path))
    .map((path) => project + path.slice(sandbox.length))
    .filter((path) => existsSync(path))
}

function warnOfLostPlaces({ activity, task }: Try, env: Env, roots: Roots): void {
  // `setup` may be about to make them.
  if (task.label === 'setup') return
  for (const name of task.step === undefined && activity.plan.activity === 'validating' ? ACTIVATED : []) {
    const [place] = lostPlaces(env[name], roots)
    if (place === undefined) continue
    const hint = 'Deactivate it, and retry. Or have `setup` make it, and reload; or start a new run with --include.'
    throw new WorkError(
      'preflight',
      `${place} is activated, and the sandbox has no copy, so another Python would be tested`,
      { hint, output: '' },
    )
  }
  const known = activity.run.warned
  for (const [name, value] of Object.entries(env)) {
    const [place] = INCIDENTAL.test(name) || known.has(name) ? [] : lostPlaces(value, roots)
    if (place === undefined) continue
    known.add(name)
    const message = `${name} names ${place}. Commands are pointed at the sandbox, which has no copy of it: --include it if they need it.`
    activity.send({ type: 'WARN', message })
  }
}

/** Why a program that the user can run may not have been found. */
export function hintOnPath(env: Env, roots: Roots): string | undefined {
  const [place] = lostPlaces(env.PATH, roots)
  return (
    place && `The PATH had ${place}, which the sandbox lacks. Give the action a \`setup\` that makes it, and reload.`
  )
}

/** The action's folder, in the sandbox if the action's file is part of the project. */
function actionFolder(file: string | null, roots: Roots | undefined): string | undefined {
  const copy = file && roots && toSandbox(file, roots, [])
  return file === null ? undefined : dirname(copy && existsSync(copy) ? copy : file)
}

/** What a program in a sandbox inherits of `env`, with every way into the project turned to the sandbox. */
export function inheritedBy(env: Env, roots: Roots | undefined, dataDir: string): Env {
  // A plan that a step starts must not take the outer plan's arguments for its own.
  // Nor does a step get the store's URL, which may hold a password.
  const isPassedOn = (name: string): boolean => !/^PLAN_(ARG_|FROM_|OUTPUT$)/.test(name) && name !== 'PLANCHART_STORE'
  const inherited: Env = Object.fromEntries(
    Object.entries(withoutGitVariables(env)).filter(([name]) => isPassedOn(name)),
  )
  if (roots) {
    const kept = [dataDir, env.HOME ?? ''].filter((folder) => folder.startsWith(`${roots.project}/`))
    for (const [name, value] of Object.entries(inherited)) {
      const isPersonal = PERSONAL.test(name) || (name === 'PATH' && env.HOME === roots.project)
      if (value && !isPersonal) inherited[name] = toSandbox(value, roots, kept)
    }
  }
  // Or git would look for a repository above the data folder, and may find the project's.
  const ceilings = [resolve(dataDir, 'sandboxes'), env.GIT_CEILING_DIRECTORIES].filter(Boolean)
  return { ...inherited, GIT_CEILING_DIRECTORIES: ceilings.join(delimiter) }
}

/** What a command inherits, and the plan's own variables. */
export async function environmentOf(attempt: Try): Promise<Env> {
  const { plan, history, run, services } = attempt.activity
  const roots = await rootsOf(attempt)
  const inherited = inheritedBy(run.env, roots, services.dataDir)
  if (roots) warnOfLostPlaces(attempt, inherited, roots)
  return {
    ...inherited,
    ...argumentVariables(history.definition.args),
    PLAN_ID: plan.id,
    PLAN_STEP: attempt.task.step?.toString(),
    PLAN_ATTEMPT: String(plan.attempt),
    PLAN_IDEMPOTENCY_KEY: attempt.idempotencyKey,
    PLAN_ACTION_DIR: actionFolder(plan.actionFile, roots),
  }
}
