import type { Option } from 'commander'
import type { Text } from './render/text.ts'
import type { Session } from './session.ts'

export interface List {
  /** Its key in `data`. */
  name: string
  items: AsyncIterable<object>
}

/** What a command has to say. */
export interface Result {
  /** For scripts, in the library's camelCase. */
  data: object
  /** In place of `data`, its one list, where that may be too long to hold. It is read only for JSON or YAML. */
  list?: List
  /** For people, a line each. It is not called for JSON or YAML. */
  show: () => Text[] | Promise<Text[]>
  exitCode?: number
  /** For a command that goes on once its result has been printed, as a server does. */
  linger?: () => Promise<void>
}

/** One command. To add another, declare it in its group's file. */
export interface CliCommand {
  /** Its name and arguments, as commander reads them: `rollback <id> <checkpoint>`. */
  usage: string
  /** Another name for it. */
  alias?: string
  summary: string
  /** All that its first argument may be. */
  choices?: string[]
  /** It deals with a missing argument after the id itself, as by asking for it. */
  asksForArgument?: true
  flags?: Option[]
  /** Each is what follows `planchart`. */
  examples: [string, ...string[]]
  /** It starts no work, so it can do without the journal's thread and start sooner. */
  isQuick?: true
  /** Its stdout carries a protocol, so the envelope goes to stderr. */
  ownsStdout?: true
  /** `input` holds the arguments and the flags, by their names in camelCase. */
  run(session: Session, input: object): Promise<Result>
}

export interface Group {
  name: string
  summary: string
  /** By the heading that help puts them under. */
  sections: Record<string, CliCommand[]>
}
