import type { Action } from '../../machines/model/action.ts'
import { isPlainObject } from './problems.ts'

/** A duration is stored in milliseconds, under a key that says so. */
const DURATION_KEY = /^(timeout|idleTimeout|sleep|initialDelay|maxDelay|maxDuration)Ms$/
/** What these hold is the user's, whatever its keys are called. */
const OPAQUE_KEYS = ['input', 'args', 'env', 'default', 'providerOptions']
/** An action's deepest duration is `steps[0].retry.maxDelayMs`. The limit also ends a cycle. */
const MAX_DEPTH = 4

/** Lets what `get` gave be given back: it renames stored durations to the keys that a host writes, which win. */
export function asInput(stored: unknown, depth = 0): unknown {
  if (depth > MAX_DEPTH) return stored
  if (Array.isArray(stored)) return stored.map((item) => asInput(item, depth + 1))
  if (!isPlainObject(stored)) return stored
  const entries = Object.entries(stored).map(([key, value]) => {
    const written = DURATION_KEY.exec(key)?.[1]
    if (written) return [written, stored[written] ?? value]
    return [key, OPAQUE_KEYS.includes(key) ? value : asInput(value, depth + 1)]
  })
  return Object.fromEntries(entries)
}

/** The validation that `invariantActor` stands for has no other way of being written. */
export function actionAsInput({ validations, ...action }: Action): unknown {
  if (!Array.isArray(validations)) return asInput({ ...action, validations })
  const judge = validations.find((each) => each?.subject === 'invariants')
  return asInput({ invariantActor: judge?.actor, ...action, validations: validations.filter((each) => each !== judge) })
}
