import type { Confinement } from '../../machines/model/confinement.ts'
import type { RegisteredAgent } from '../../store/catalog/actor-types.ts'
import { Secrets } from '../../store/secrets.ts'
import type { Context } from './actor.ts'
import type { Harness } from './harness.ts'

/** What our own actors may ask of the try that runs them, beyond what `Context` offers to any actor. */
export interface Running {
  readonly secrets: Secrets
  /** Undefined if its commands run free. */
  readonly confinement: Confinement | undefined
  /** Fails the try, or else the one that has followed it. Gives false if there is none. */
  fail(error: unknown): boolean
  /** Adds to the plan's warnings. */
  warn(message: string): void
  harness(actor: RegisteredAgent): Harness
}

/** A try is known by its signal, which also a copy of its context has. */
export const running = new WeakMap<AbortSignal, Running>()

/** A module actor that imports `planchart/ai` has a copy of this file, to which no try is known. */
export function secretsOf({ signal, args }: Context): Secrets {
  const known = running.get(signal)?.secrets
  if (known) return known
  const secrets = new Secrets(process.env)
  secrets.addArguments(args)
  return secrets
}

/** Where no try is known, the log has to do. */
export function warn(ctx: Context, message: string): void {
  const attempt = running.get(ctx.signal)
  if (attempt) attempt.warn(message)
  else ctx.log(message)
}

/** Whether the operating system holds the try's commands to its sandbox, so that they need no other leave. */
export function isConfined({ signal }: Context): boolean {
  return running.get(signal)?.confinement !== undefined
}

/** Only a runtime makes actors of agent programs, so their try is always known. */
export function harnessFor({ signal }: Context, actor: RegisteredAgent): Harness {
  return (running.get(signal) as Running).harness(actor)
}
