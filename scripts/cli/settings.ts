import { parseArgs } from 'node:util'
import { InvalidArgumentError, type Option } from 'commander'
import { flag } from './flags.ts'

export const FORMATS = ['rich', 'plain', 'json', 'yaml'] as const
export type Format = (typeof FORMATS)[number]

/** CleverAgents' names. */
const ALIASES = new Map<unknown, Format>([
  ['table', 'plain'],
  ['color', 'rich'],
])

/** What every command takes, before or after its name. */
export interface Settings {
  dataDir?: string
  store?: string
  format?: Format
}

export const SETTINGS: Option[] = [
  flag('--data-dir <dir>', 'where plans are kept (or PLANCHART_DATA_DIR)'),
  flag('--store <url>', 'a PostgreSQL database to keep them in (or PLANCHART_STORE)'),
  flag('--format <format>', 'how to print results (or PLANCHART_FORMAT)')
    .choices(FORMATS)
    .argParser<Format | undefined>((given) => {
      const format = toFormat(given)
      if (format) return format
      throw new InvalidArgumentError(`Allowed choices are ${FORMATS.join(', ')}.`)
    }),
]

export function toFormat(given: unknown): Format | undefined {
  return ALIASES.get(given) ?? FORMATS.find((format) => format === given)
}

/** For a command line that was not parsed to its end: a script is owed its envelope even then. */
export function guessFormat(args: string[]): Format | undefined {
  return toFormat(parseArgs({ args, options: { format: { type: 'string' } }, strict: false }).values.format)
}
