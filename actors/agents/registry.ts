import { type Action, isBuiltIn, REVERT, type Step, UNDO } from '../../machines/model/action.ts'
import { PlanchartError, WorkError } from '../../machines/model/errors.ts'
import { LISTED_STEPS } from '../../machines/model/history.ts'
import type { NeededActor, Role } from '../../machines/plan/gate.ts'
import { builtinActor } from '../../store/catalog/builtin-actors.ts'
import type { Actors } from '../catalog/actors.ts'
import { qualify } from '../input/names.ts'
import { describe } from '../input/problems.ts'
import type { Actor } from './actor.ts'
import { type ResolvedActor, resolveActor } from './resolve.ts'

export const SHELL = 'builtin/shell'

/** The workers play these parts themselves. */
const BUILTIN_ROLES = new Map<string, Role[]>([
  [LISTED_STEPS, ['strategize']],
  [SHELL, ['execute']],
  [REVERT, ['execute']],
  [UNDO, ['execute']],
])
const ROLES = ['strategize', 'execute', 'review'] as const

/** A step that waits or has children needs no actor of its own, and is counted with those that have a command. */
export function actorOf(step: Step, action: Action): string {
  return isBuiltIn(step) ? SHELL : (step.actor ?? action.executionActor)
}

export function modeOf(actor: Actor): string {
  return actor.kind ?? 'function'
}

function rolesOf(actor: Actor | undefined): Role[] {
  return ROLES.filter((role) => typeof actor?.[role] === 'function')
}

function faultIn(name: string, actor: Actor): string | undefined {
  if (name.startsWith('builtin/')) return 'another namespace: builtin is reserved'
  if (rolesOf(actor).length === 0) return 'a strategize or an execute function, or review'
  const { version = 0 } = actor
  const isVersion = Number.isFinite(version) || (typeof version === 'string' && version !== '')
  return isVersion ? undefined : `a version that is text or a number, not ${describe(version)}`
}

type Description = Pick<NeededActor, 'roles' | 'problem' | 'version'> &
  Pick<ResolvedActor, 'unpriced' | 'program' | 'install'>

/** The actors that a runtime can call on: the host's, then the catalog's, then those that are built in. */
export class ActorRegistry {
  readonly #hosted = new Map<string, Actor>()
  readonly #catalog: Actors

  constructor(actors: Record<string, Actor>, catalog: Actors) {
    this.#catalog = catalog
    for (const [name, actor] of Object.entries(actors)) this.host(qualify(name, 'actor'), actor)
  }

  /** Adds one of the host's, and gives the function that takes it out again. */
  host(name: string, actor: Actor): () => void {
    const fault = faultIn(name, actor)
    if (fault) throw new PlanchartError('INVALID_INPUT', `The actor ${name} needs ${fault}`)
    this.#hosted.set(name, actor)
    return () => void this.#hosted.delete(name)
  }

  isHosted(name: string): boolean {
    return this.#hosted.has(name)
  }

  async find(name: string): Promise<ResolvedActor | undefined> {
    const hosted = this.#hosted.get(name)
    if (hosted) return hosted
    const registered = (await this.#catalog.find(name)) ?? builtinActor(name)
    const actor = registered && (await resolveActor(registered))
    return actor && registered?.version !== undefined ? { ...actor, version: registered.version } : actor
  }

  /** The gate has seen to those that the plan had then, but a step may have been added since. */
  async get(name: string, role: Role): Promise<ResolvedActor> {
    const actor = await this.find(name)
    if (actor && rolesOf(actor).includes(role)) return actor
    throw new WorkError('execution', `Actor ${name} ${actor ? `cannot ${role}` : 'is not registered'}`)
  }

  /** What the gate needs to know of an actor. Its roles are null if it is not registered. */
  async describe(name: string): Promise<Description> {
    const builtin = BUILTIN_ROLES.get(name)
    if (builtin) return { roles: builtin }
    try {
      const actor = await this.find(name)
      if (!actor) return { roles: null }
      const { unpriced, program, install, version } = actor
      return { roles: rolesOf(actor), unpriced, program, install, version: version?.toString() ?? null }
    } catch (error) {
      if (!(error instanceof WorkError)) throw error
      return { roles: null, problem: error.message }
    }
  }

  /** Who is asked to mend a failed validation, if anyone is. */
  async fixerOf({ fixActor, executionActor }: Action): Promise<string | undefined> {
    if (fixActor !== undefined || executionActor === SHELL) return fixActor
    return (await this.find(executionActor))?.kind && executionActor
  }
}
