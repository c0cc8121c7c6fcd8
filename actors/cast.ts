import type { Action, Step } from '../machines/action.ts'
import { PlanchartError, WorkError } from '../machines/errors.ts'
import type { Role } from '../machines/gate.ts'
import { LISTED_STEPS } from '../machines/history.ts'
import { qualify } from '../store/input/names.ts'
import type { Actor } from './actor.ts'

export const SHELL = 'builtin/shell'

/** The workers play these two parts themselves. */
const BUILTIN_ROLES = new Map<string, Role[]>([
  [LISTED_STEPS, ['strategize']],
  [SHELL, ['execute']],
])
const ROLES = ['strategize', 'execute'] as const

/** An actor, and the word for its kind that errors carry as `mode`. */
export interface Player {
  actor: Actor
  mode: string
}

export function actorOf(step: Step, action: Action): string {
  return step.run === undefined ? (step.actor ?? action.executionActor) : SHELL
}

function rolesOf(actor: Actor | undefined): Role[] {
  return ROLES.filter((role) => typeof actor?.[role] === 'function')
}

/** The actors that a runtime can call on. */
export class Cast {
  readonly #players = new Map<string, Player>()

  constructor(actors: Record<string, Actor>) {
    for (const [given, actor] of Object.entries(actors)) {
      const name = qualify(given, 'actor')
      if (name.startsWith('builtin/')) {
        throw new PlanchartError('INVALID_INPUT', `The actor ${name} needs another namespace: builtin is reserved`)
      }
      if (rolesOf(actor).length === 0) {
        throw new PlanchartError('INVALID_INPUT', `The actor ${name} needs a strategize or an execute function`)
      }
      this.#players.set(name, { actor, mode: 'function' })
    }
  }

  async find(name: string): Promise<Player | undefined> {
    return this.#players.get(name)
  }

  /** The gate has seen to those that the plan had then, but a step may have been added since. */
  async get(name: string, role: Role): Promise<Player> {
    const player = await this.find(name)
    if (player && rolesOf(player.actor).includes(role)) return player
    throw new WorkError('execution', `Actor ${name} ${player ? `cannot ${role}` : 'is not registered'}`)
  }

  /** Null for an actor that is not registered. */
  async rolesOf(name: string): Promise<Role[] | null> {
    const builtin = BUILTIN_ROLES.get(name)
    if (builtin) return builtin
    const player = await this.find(name)
    return player ? rolesOf(player.actor) : null
  }
}
