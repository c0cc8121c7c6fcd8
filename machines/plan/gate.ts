import { exhaustion, type Pool } from '../model/budget.ts'
import type { Remedy } from '../model/errors.ts'
import { type Cause, ownCause } from '../model/failure.ts'
import { type Invariant, reconcile } from '../model/invariants.ts'
import type { Plan } from '../model/plan.ts'
import type { Check, GuardName } from '../model/records.ts'

export type Role = 'strategize' | 'execute' | 'review'

export interface NeededActor {
  name: string
  needed: Role
  /** The parts that it can play. Null if it is not registered, or has a `problem`. */
  roles: Role[] | null
  problem?: string
  /** Null if it has none. The runtime's own actors leave it out. */
  version?: string | null
}

/** What the runtime found out for the gate. It holds no verdicts: those are the guards' business. */
export interface Facts {
  action: 'active' | 'archived' | 'missing'
  argumentProblem: string | null
  /** The actors that the plan still needs. */
  actors: NeededActor[]
  programs: { name: string; found: boolean; install?: string }[]
  /** Null if there is no git, or no project to need it. */
  git: { text: string; supported: boolean } | null
  /** Why the plan's commands cannot be confined as it asks, with the remedy. */
  unconfinable?: string | undefined
  profileExists: boolean
  /** The budgets that the plan draws on. */
  pools: Pool[]
  /** For each needed actor whose cost cannot be known, how to make it known. */
  unpriced: string[]
  /** The newest live checkpoint whose files can be restored. */
  restorable: string | null
  project: 'same' | 'unregistered' | 'missing' | 'different' | null
  /** Ways by which a command would reach the project and not the sandbox, each with how to close it. */
  leaks?: string[]
  validations: { name: string; resolves: boolean }[]
  invariants: Invariant[]
  /** What each guard of this process's host said: true, or why not. */
  hostGuards?: { name: string; answer: true | string }[]
}

/** Whether the plan began under another version of this actor, whose recorded calls this one may not understand. */
export function hasOtherVersion({ actorVersions = {} }: Plan, { name, version }: Omit<NeededActor, 'needed'>): boolean {
  return version !== undefined && Object.hasOwn(actorVersions, name) && actorVersions[name] !== version
}

export function versionProblem(plan: Plan, { name, version }: Omit<NeededActor, 'needed'>): string {
  const [now, then] = [version, plan.actorVersions?.[name]].map((each) => (each ? `version ${each}` : 'no version'))
  return `Actor ${name} has ${now}, and had ${then} when the plan began; run it where that is still so, or reload.`
}

/** Gives the reasons to refuse, each with its remedy. */
type Guard = (facts: Facts, plan: Plan) => (string | false)[]

const GUARDS = {
  action: ({ action, argumentProblem }, plan) => [
    action === 'missing' && `Action ${plan.action} does not exist; create it again.`,
    action === 'archived' && `Action ${plan.action} is archived; run \`planchart action restore ${plan.action}\`.`,
    argumentProblem !== null && `The arguments do not fit the action; mend it and reload. ${argumentProblem}`,
  ],
  actors: ({ actors }, plan) =>
    actors.map((actor) => {
      const { name, needed, roles, problem } = actor
      if (roles === null) return problem ?? `Actor ${name} is not registered; register it, or name another and reload.`
      if (!roles.includes(needed)) return `Actor ${name} cannot ${needed}; name another and reload.`
      return hasOtherVersion(plan, actor) && versionProblem(plan, actor)
    }),
  tools: ({ programs, git, unconfinable }, plan) => [
    ...programs.map(
      ({ name, found, install }) =>
        !found && `${name} is not on the PATH; install it${install ? ` with \`${install}\`` : ''}.`,
    ),
    plan.project !== null && !git?.supported && `git 2.38 or later is needed; found ${git?.text ?? 'none'}.`,
    unconfinable ?? false,
  ],
  policy: ({ profileExists, pools, unpriced }, plan) => {
    const hasWorkLeft = plan.phase === 'strategize' || plan.nextStep < plan.totalSteps
    // An ancestor's budget stops the first step instead, so that the error which reaches that ancestor says `budget`.
    const own = pools.filter(({ planId }) => planId === plan.id)
    const spent = hasWorkLeft && exhaustion(own, plan.id)
    const limitsCost = pools.some(({ budget }) => budget.maxCost !== undefined)
    return [
      !profileExists && `Automation profile ${plan.profile.name} no longer exists; add it again.`,
      typeof spent === 'string' && `${spent} Raise it, and retry with --reload.`,
      ...unpriced.map((remedy) => limitsCost && `max_cost cannot be kept. ${remedy}`),
    ]
  },
  rollback: ({ restorable }, { id, head }) => [
    head !== null &&
      restorable !== head.id &&
      `The files of checkpoint ${head.id} are gone. ${
        restorable === null
          ? `None can be restored; start again with \`planchart plan replan ${id}\`.`
          : `The newest that can be restored is ${restorable}; run \`planchart plan rollback ${id} ${restorable}\`.`
      }`,
  ],
  resources: ({ project, leaks = [] }, plan) => {
    const name = plan.project?.name
    const place = plan.project?.remote ? '--remote URL' : '--path DIR'
    const remedy = `run \`planchart project create ${name} ${place} --update\``
    return [
      project === 'unregistered' && `Project ${name} is no longer registered; ${remedy}.`,
      project === 'missing' && `The folder of project ${name} is gone; put it back, or ${remedy}.`,
      project === 'different' &&
        `Project ${name} is not the repository that this plan began on, or lacks that history. ` +
          `Put it back or fetch the history (\`git fetch --unshallow\`); if it is now elsewhere, ${remedy}.`,
      ...leaks,
    ]
  },
  validations: ({ validations }) =>
    validations.map(
      ({ name, resolves }) => !resolves && `Validation ${name} has no command and no registered function; give it one.`,
    ),
} satisfies Record<GuardName, Guard>

export const GUARD_NAMES = Object.keys(GUARDS) as GuardName[]

export function check(name: GuardName, facts: Facts, plan: Plan): Check {
  const problems = GUARDS[name](facts, plan).filter((problem) => problem !== false)
  return { name, passed: problems.length === 0, message: problems.join(' ') || 'ok' }
}

const LACKED = 'The plan was made under this guard, which this process lacks; retry in a host that has it.'

export function hostChecks({ hostGuards = [] }: Facts, { guards = [] }: Plan): Check[] {
  const lacked = guards.filter((name) => !hostGuards.some((guard) => guard.name === name))
  return [...hostGuards, ...lacked.map((name) => ({ name, answer: LACKED }))].map(({ name, answer }) =>
    answer === true ? { name, passed: true, message: 'ok' } : { name, passed: false, message: answer },
  )
}

/** The verdicts of the seven, and then of the host's. */
export function allChecks(facts: Facts, plan: Plan): Check[] {
  return [...GUARD_NAMES.map((name) => check(name, facts, plan)), ...hostChecks(facts, plan)]
}

/** Why the gate stayed shut. Every guard that refused is named, so that one round of mending is enough. */
export function refusal(facts: Facts, plan: Plan): Cause {
  const refused = allChecks(facts, plan).filter(({ passed }) => !passed)
  const lines =
    refused.length > 0
      ? refused.map(({ name, message }) => `${name}: ${message}`)
      : reconcile(facts.invariants).conflicts.map(
          ([a, b]) =>
            `Invariants ${a.id} ("${a.text}") and ${b.id} ("${b.text}") share the key "${a.key}"; remove one.`,
        )
  const cause = ownCause(refused.length > 0 ? 'preflight' : 'invariant', 'GateRefused', lines.join('\n'))
  if (refused.length === 0)
    return { ...cause, hint: 'Remove one of them with `planchart invariant remove`, then retry.' }
  if (refused.some(({ name }) => name === 'rollback')) {
    const checkpointId = facts.restorable
    const remedy: Remedy = checkpointId === null ? { move: 'replan' } : { move: 'rollback', checkpointId }
    return { ...cause, hint: 'Go back to what is left.', remedy }
  }
  if (!facts.actors.some((actor) => hasOtherVersion(plan, actor))) return cause
  const hint = 'Reload to go on under the new version. Add --fresh if it cannot use the calls that are recorded.'
  return { ...cause, hint, remedy: { move: 'retry', reload: true } }
}
