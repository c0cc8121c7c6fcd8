import type { StandardSchemaV1 } from '@standard-schema/spec'
import type { Arguments } from '../../machines/model/action.ts'
import { PlanchartError } from '../../machines/model/errors.ts'
import { LIMITS } from '../../machines/model/limits.ts'
import type { Definition } from '../../machines/model/records.ts'
import { Secrets } from '../../store/secrets.ts'
import { bindArguments } from './arguments.ts'
import { checkJson } from './json.ts'
import { describe, formatPath, isPlainObject, refusal } from './problems.ts'

function storable(args: unknown): Arguments {
  if (isPlainObject(args)) return checkJson(args, 'args', LIMITS.stepOutputBytes) as Arguments
  throw new PlanchartError('INVALID_INPUT', `The arguments must be a plain object, not ${describe(args)}`)
}

/**
 * Checks a defined action's arguments. What the schema makes of them is stored, so that a default such as a new id is
 * the same on every replay. What was given is stored too, for a reload to check again.
 */
export async function bindToSchema(
  schema: StandardSchemaV1 | null,
  given: unknown,
): Promise<Pick<Definition, 'args' | 'givenArgs'>> {
  const givenArgs = storable(given)
  if (!schema) return { args: bindArguments([], givenArgs), givenArgs }
  const result = await schema['~standard'].validate(structuredClone(givenArgs))
  if (!result.issues) return { args: storable(result.value), givenArgs }

  // Some libraries quote the value that they refuse.
  const secrets = new Secrets()
  secrets.addArguments(givenArgs)
  const problems = result.issues.map(({ path = [], message }) => ({
    path: Array.from(path, (segment) => (typeof segment === 'object' ? segment.key : segment)),
    message: secrets.mask(message),
  }))
  throw refusal(problems, ({ path, message }) => `${formatPath('args', path)}: ${message}`)
}
