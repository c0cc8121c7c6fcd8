import type { Option } from 'commander'
import type { CliCommand, Group } from '../command.ts'
import { COMMANDS, GROUPS } from '../commands/index.ts'
import { SETTINGS } from '../settings.ts'

/** Where the cursor stands on a command line that is not finished, and that commander would therefore refuse. */
export interface Place {
  group?: Group
  command?: CliCommand
  /** The command's arguments so far. */
  args: string[]
  /** The values of its flags so far, by their long names. */
  values: Map<string, string>
  /** The flag whose value is being typed. */
  flag?: Option
  /** After `--`, the words are paths or another program's. */
  isPastDashes: boolean
  /** What has been typed of the word or the value. */
  typed: string
}

export function verbOf({ usage }: CliCommand): string {
  return usage.replace(/ .*/, '')
}

export function commandsAt({ group }: Pick<Place, 'group'>): CliCommand[] {
  return group ? Object.values(group.sections).flat() : COMMANDS
}

export function flagsAt({ command }: Pick<Place, 'command'>): Option[] {
  return [...(command?.flags ?? []), ...SETTINGS]
}

/** bash makes three words of `--state=open`. */
function rejoined(words: string[]): string[] {
  const joined: string[] = []
  for (const [index, word] of words.entries()) {
    const isPart = word === '=' || words[index - 1] === '='
    joined.push(isPart ? (joined.pop() ?? '') + word : word)
  }
  return joined
}

function withValuesApart(word: string): string[] {
  return /^(--[^=]+)=(.*)$/s.exec(word)?.slice(1) ?? [word]
}

/** `words` follow `planchart`, and the last is the one under the cursor. Undefined after an unknown command. */
export function placeOf(words: string[]): Place | undefined {
  const before = rejoined(words).flatMap(withValuesApart)
  const place: Place = { args: [], values: new Map(), isPastDashes: false, typed: before.pop() ?? '' }
  for (const word of before) {
    if (place.flag) {
      place.values.set(place.flag.name(), word)
      place.flag = undefined
    } else if (word === '--') return { ...place, isPastDashes: true }
    else if (word.startsWith('-')) {
      place.flag = flagsAt(place).find(({ long, short, required }) => required && [long, short].includes(word))
    } else if (place.command) place.args.push(word)
    else {
      place.command = commandsAt(place).find((command) => [verbOf(command), command.alias].includes(word))
      if (place.command) continue
      if (place.group) return undefined
      place.group = GROUPS.find(({ name }) => name === word)
      if (!place.group) return undefined
    }
  }
  return place
}
