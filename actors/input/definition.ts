import { z } from 'zod'
import type { Action } from '../../machines/model/action.ts'
import { PlanchartError } from '../../machines/model/errors.ts'
import { actionSchema } from './action.ts'
import { parse } from './check.ts'
import { qualifiedName, timeout } from './fields.ts'
import { notKnown } from './names.ts'
import { reach, useOptions } from './requests.ts'
import { knownKeys, shapeOf } from './shape.ts'

const aFunction = z.custom((given) => typeof given === 'function', 'must be a function')

const own = z.looseObject({
  name: qualifiedName('action'),
  args: z
    .custom(
      (given) => typeof Object(given)['~standard']?.validate === 'function',
      'must be a Standard Schema, such as z.object({ … })',
    )
    .optional(),
  run: aFunction,
  undo: aFunction.optional(),
  timeout: timeout.optional(),
  version: z.unknown().optional(),
})

const start = reach
  .pick({ through: true })
  .extend({ project: z.string().min(1).optional() })
  .loose()

/** For input that two schemas share. Each would suggest only its own keys, and some that `without` has no use for. */
function refuseUnknown(name: string, given: object, schemas: z.ZodType[], without: string[]): void {
  const known = knownKeys(schemas.flatMap(shapeOf)).filter((key) => !without.includes(key))
  const stray = Object.keys(given).find((key) => !known.includes(key))
  if (stray !== undefined)
    throw new PlanchartError('INVALID_INPUT', `${name}.${stray} ${notKnown('key', stray, known)}`)
}

/** The action that a definition stands for: one step, which an actor of the same name runs. */
export function parseDefinition(input: unknown): Action {
  const given = parse(own, input, 'definition')
  refuseUnknown('definition', given, [own, actionSchema], ['strategyActor', 'executionActor', 'arguments', 'steps'])
  const { args: _args, run: _run, undo: _undo, version: _version, timeout, ...action } = given
  const steps = [{ name: action.name.slice(action.name.indexOf('/') + 1), timeout }]
  return { ...parse(actionSchema, { ...action, executionActor: action.name, steps }, 'definition'), isDefined: true }
}

/** The keys that it shares with `plans.use` are checked there. */
export function parseStart(input: unknown): z.output<typeof start> {
  const given = parse(start, input, 'options')
  refuseUnknown('options', given, [start, useOptions], ['projects'])
  return given
}
