import { isFunction } from '../../machines/model/action.ts'
import type { Plan } from '../../machines/model/plan.ts'
import type { Definition } from '../../machines/model/records.ts'
import { interpretersOf } from '../../machines/model/scripts.ts'
import type { Report } from '../../machines/plan/events.ts'
import type { Facts } from '../../machines/plan/gate.ts'
import { gitVersion } from '../../store/git/index.ts'
import { bindArguments } from '../input/arguments.ts'
import { neededActors } from '../plans/capability.ts'
import { findProject, recognize } from '../plans/files.ts'
import { invariantsOf } from '../plans/invariants.ts'
import { findProgram } from '../processes/index.ts'
import type { Activity } from './activity.ts'
import { whyUnconfinable } from './confined.ts'
import { askHostGuards } from './host-guards.ts'
import { findLeaks } from './leaks.ts'
import { poolsOf } from './pools.ts'
import { newestRestorable } from './snapshots.ts'

function standingOf(plan: Plan, { action }: Definition, registered?: { archived?: boolean }): Facts['action'] {
  // What was applied can be undone whatever has become of its action.
  if (plan.undoOf) return 'active'
  if (!registered) return 'missing'
  // It is this plan that had the action archived.
  const isOnlyUse = action.reusable === false && !plan.parent
  return registered.archived && !isOnlyUse ? 'archived' : 'active'
}

function argumentProblem({ action, args }: Definition): string | null {
  try {
    if (!action.isDefined) bindArguments(action.arguments, args)
    return null
  } catch (error) {
    return (error as Error).message
  }
}

/** One with a relative path is in the sandbox, where `setup` may yet put it. */
function neededInterpreters({ plan, history }: Activity): string[] {
  const { action } = history.definition
  const steps = plan.phase === 'strategize' ? action.steps : history.line.steps.slice(plan.nextStep)
  const programs = interpretersOf(action, [...steps, ...action.validations, action.setup ?? {}])
  return programs.filter((program) => program.startsWith('/') || program === 'bash')
}

async function projectFacts(activity: Activity): Promise<Pick<Facts, 'git' | 'project' | 'restorable' | 'leaks'>> {
  const { project: link, head } = activity.plan
  const restorable = head?.id ?? null
  if (!link) return { git: null, project: null, restorable }
  const git = (await gitVersion(process.env)) ?? null
  const project = await findProject(activity.services, activity.plan)
  // Without git there is no telling, and the `tools` guard says what is wrong.
  if (!git?.supported) return { git, project: project ? 'same' : 'unregistered', restorable }

  const [found, newest, leaks] = await Promise.all([
    project && recognize(link, project),
    newestRestorable(activity),
    project && findLeaks(activity, project),
  ])
  return { git, project: found ?? 'unregistered', restorable: newest, leaks }
}

/** Finds out what the gate's guards need to know. It judges nothing. */
export async function gatherFacts(activity: Activity): Promise<Report> {
  const { plan, services } = activity
  const { catalog, registry, validators } = services
  const { definition } = activity.history
  const [registered, profile, invariants, project, pools, actors] = await Promise.all([
    catalog.actions.find(plan.action),
    catalog.profiles.find(plan.profile.name),
    invariantsOf(services, plan, definition),
    projectFacts(activity),
    poolsOf(activity),
    Promise.all(
      neededActors(plan, activity.history).map(async ([name, needed]) => ({
        name,
        needed,
        ...(await registry.describe(name)),
      })),
    ),
  ])
  const { requires, validations } = definition.action
  // A host that wraps commands may run an agent CLI where this PATH does not reach.
  const implied = [...actors.flatMap(({ program }) => program ?? []), ...neededInterpreters(activity)]
  const programs = new Set([...requires, ...(services.exec ? [] : implied)])
  const facts: Facts = {
    action: standingOf(plan, definition, registered),
    argumentProblem: argumentProblem(definition),
    actors,
    programs: [...programs].map((name) => ({
      name,
      found: findProgram(name, activity.run.env) !== undefined,
      install: actors.find(({ program, install }) => program === name && install)?.install,
    })),
    unconfinable: await whyUnconfinable(activity),
    profileExists: profile !== undefined,
    pools,
    unpriced: [...new Set(actors.flatMap(({ unpriced }) => unpriced ?? []))],
    validations: validations.map((each) => ({
      name: each.name,
      resolves: !isFunction(each) || validators.has(each.name),
    })),
    invariants,
    hostGuards: await askHostGuards(activity),
    ...project,
  }
  return { type: 'CHECKED', facts }
}
