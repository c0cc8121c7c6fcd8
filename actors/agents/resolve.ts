import { isAbsolute } from 'node:path'
import type { RegisteredActor } from '../../store/catalog/actor-types.ts'
import type { Actor } from './actor.ts'

/** An actor, with what its registration adds. */
export interface ResolvedActor extends Actor {
  /** For work that has no timeout of its own. */
  timeoutMs?: number
  /** What must be on the PATH. */
  program?: string
  /** The command that puts it there. */
  install?: string
}

/** Makes the actor that a registration describes, and loads only the code that its type needs. */
export async function resolveActor(actor: RegisteredActor): Promise<ResolvedActor> {
  const { timeoutMs } = actor
  if (actor.type === 'llm') return (await import('./models/providers.ts')).providerActor(actor)
  if (actor.type === 'module') return { ...(await (await import('./module.ts')).moduleActor(actor)), timeoutMs }
  const [program = ''] = actor.argv
  // A relative path leads into the sandbox, which the gate cannot see.
  const isFindable = isAbsolute(program) || !program.includes('/')
  const agent =
    actor.type === 'acp'
      ? (await import('./acp/actor.ts')).acpActor(actor)
      : (await import('./command.ts')).commandActor(actor)
  return { ...agent, timeoutMs, ...(isFindable && { program }) }
}
