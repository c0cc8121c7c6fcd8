import type { Command as Commander } from 'commander'
import { PlanchartError } from '../../index.ts'
import type { Session } from './session.ts'

/** Stands for the plan whose sandbox you are in, or else the newest of your project. No id has an L. */
export const LAST = 'last'

/** The fewest characters that people give of an id. */
const ID_PART = /^[0-9A-HJKMNP-TV-Z]{4,26}$/i

/** Whether the first argument of a command such as `rollback <id> <checkpoint>` is a plan's id. */
export function takesPlanId(node: Commander): boolean {
  return node.parent?.name() === 'plan' && node.registeredArguments[0]?.name() === 'id'
}

export interface Arguments {
  values: Record<string, unknown>
  /** The argument that stands where the id would, if that is left out. */
  shifted?: { name: string; word: string }
}

/**
 * Lets the id be left out, and gives the function that reads the arguments. Commander fills them from the left, so it
 * is told that none is required. The id is left out if there are too few, or if all follow `--` and are for a list.
 */
export function makeIdOptional(node: Commander, mayLack = false): (argv: string[]) => Arguments {
  const [, ...others] = node.registeredArguments
  const required = others.filter((argument) => argument.required)
  node.usage(node.usage().replace('<id>', '[id]'))
  for (const argument of node.registeredArguments) argument.argOptional()

  return (argv) => {
    const afterDashes = argv.includes('--') ? argv.length - argv.indexOf('--') - 1 : 0
    const isOnlyList = others.at(-1)?.variadic && node.args.length - afterDashes === required.length
    const isLeftOut = node.args.length <= required.length || isOnlyList
    const [id, ...words] = isLeftOut ? [LAST, ...node.args] : node.args
    const missing = required[words.length]
    if (missing && !mayLack) node.error(`error: missing required argument '${missing.name()}'`)
    const rest = others.map((each, index) => [each.name(), each.variadic ? words.slice(index) : words[index]])
    const [name, word] = [required.at(-1)?.name(), words[0]]
    return {
      values: { id, ...Object.fromEntries(rest) },
      shifted: isLeftOut && name && word ? { name, word } : undefined,
    }
  }
}

/** `plan prompt 7QX4` lacks its text. It must not tell some other plan "7QX4". */
export async function refuseLoneId(session: Session, { name, word }: NonNullable<Arguments['shifted']>): Promise<void> {
  if (word !== LAST) {
    if (!ID_PART.test(word)) return
    if (!(await (await session.runtime()).plans.get(word).catch(() => undefined))) return
  }
  const otherwise = `If "${word}" is the ${name}, put the plan's id or "${LAST}" before it`
  throw new PlanchartError('INVALID_INPUT', `Missing required argument '${name}': "${word}" names a plan. ${otherwise}`)
}
