import { AsyncLocalStorage } from 'node:async_hooks'
import { WorkError } from '../../machines/model/errors.ts'
import { Secrets } from '../../store/secrets.ts'
import type { Context } from './actor.ts'
import { messageOf, stackOf } from './classify/describe.ts'
import { running } from './running.ts'

interface Call {
  actor: string
  signal: AbortSignal
}

class UnhandledError extends WorkError {
  override readonly name = 'UnhandledError'
}

/** Follows a module actor's call into the promises, timers and callbacks that it starts. */
const origin = new AsyncLocalStorage<Call>()
const calls = new Set<Call>()

/** Calls a module actor, such that an error which it leaves unhandled can be traced to its try. */
export async function traced<Value>(
  actor: string,
  { signal }: Pick<Context, 'signal'>,
  body: () => Value,
): Promise<Awaited<Value>> {
  const call = { actor, signal }
  calls.add(call)
  try {
    return await origin.run(call, body)
  } finally {
    // Node reports a rejection only once the current turn is over, and by then the step would count as finished.
    await new Promise(setImmediate)
    calls.delete(call)
  }
}

/**
 * For a listener of `uncaughtException` or `unhandledRejection`. It fails the try that the error came from.
 * If there is none to fail, it gives a message for a person.
 */
export function takeUnhandled(error: unknown): string | undefined {
  // What a module started as it was loaded belongs to no call, so it is put down to the only one under way.
  const call = origin.getStore() ?? (calls.size === 1 ? [...calls][0] : undefined)
  const attempt = call && running.get(call.signal)
  const message = `${call ? `Actor ${call.actor} left an error unhandled` : 'An error was left unhandled'}: ${messageOf(error)}`
  const hint = "Await every promise in the actor's file, and catch what its callbacks throw. Then retry."
  if (attempt?.fail(new UnhandledError('execution', message, { output: stackOf(error), hint }))) return undefined
  return (attempt?.secrets ?? new Secrets(process.env)).mask(message)
}
