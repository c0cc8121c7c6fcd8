import { createRequire } from 'node:module'
import { resolve } from 'node:path'
import { Command as Commander, CommanderError } from 'commander'
import { PlanchartError } from '../../index.ts'
import type { CliCommand, Group, Result } from './command.ts'
import { COMMANDS, GROUPS } from './commands/index.ts'
import { type Arguments, makeIdOptional, takesPlanId } from './default-plan.ts'
import { ListOption } from './flags.ts'
import { guessFormat, SETTINGS, type Settings } from './settings.ts'

/** A command line, understood. Help, the version and a mistake in usage are answered like any other command. */
export interface Invocation {
  /** Such as `plan retry`. */
  name: string
  settings: Settings
  command: Pick<CliCommand, 'run' | 'isQuick' | 'ownsStdout'>
  input: object
  shifted?: Arguments['shifted']
  /** For stderr alone: they say nothing of the command's result. */
  warnings: string[]
}

const ABOUT =
  'Runs work as a plan: step by step in a sandbox, with a checkpoint after each step. ' +
  'Your project changes only when you apply the result.'

const DEFAULT_PLAN =
  'With none, or "last", it is the plan whose sandbox you are in, else the newest\nof the project that you are in.'

const GENERAL = 'General:'

function pathOf(node: Commander): Commander[] {
  return node.parent ? [...pathOf(node.parent), node] : []
}

function nameOf(node: Commander): string {
  return pathOf(node)
    .map((each) => each.name())
    .join(' ')
}

function finish(node: Commander, examples: string[]): Commander {
  for (const option of SETTINGS) node.addOption(option.helpGroup(GENERAL))
  node.addHelpOption(node.createOption('-h, --help', 'show this help').helpGroup(GENERAL))
  const lines = examples.map((example) => `  planchart ${example}`)
  const takesId = node.registeredArguments.some((argument) => argument.name() === 'id')
  const note = takesId ? ['', 'An id may be cut down to any start or end that no other has.'] : []
  if (takesPlanId(node)) note.push(DEFAULT_PLAN)
  return node.addHelpText('after', ['', 'Examples:', ...lines, ...note].join('\n'))
}

function firstExamples(commands: CliCommand[]): string[] {
  return commands.slice(0, 3).map(({ examples }) => examples[0])
}

/**
 * Commander would keep a repeated flag's last value, and drop the others. The same value twice loses nothing, and is
 * what a wrapper gets that adds `--data-dir` to a suggested command. `given` is shared by a command and its parents.
 */
function refuseRepeats(node: Commander, given: Map<string, string>, warnings: string[]): void {
  for (const option of node.options.filter((each) => each.required && !(each instanceof ListOption))) {
    const name = option.name()
    node.on(`option:${name}`, (text: string) => {
      const value = name === 'data-dir' ? resolve(text) : text
      if ((given.get(name) ?? value) !== value) {
        // The values are not quoted, since either may hold a password.
        const problem = `--${name} is given twice, with different values`
        // Scripts rely on overriding an alias's format, and that changes only how the result is printed.
        if (name === 'format') warnings.push(`${problem}. The last one holds.`)
        else node.error(`${problem}. Give one`)
      }
      given.set(name, value)
    })
  }
  for (const child of node.commands) refuseRepeats(child, given, warnings)
}

/** Reads a command line. It prints nothing and starts nothing. */
export function parse(argv: string[]): Invocation {
  let printed = ''
  let chosen: Pick<Invocation, 'command' | 'input' | 'shifted'> | undefined
  const print = (text: string): void => void (printed += text)
  const { version } = createRequire(import.meta.url)('planchart/package.json') as { version: string }

  // Options are positional so that a value, as in `--message --version`, is never taken for an outer command's flag.
  const program = new Commander('planchart')
    .description(ABOUT)
    .optionsGroup(GENERAL)
    .version(version, '-V, --version', 'show the version')
    .enablePositionalOptions()
    .exitOverride()
    .configureOutput({ writeOut: print, writeErr: print, outputError: () => {} })
    .configureHelp({
      visibleCommands: (node) => [...node.commands],
      subcommandTerm: (node) => `${node.name()} ${node.usage().replace(/\[(options|command)] ?/g, '')}`,
    })
  let reached = program

  function branch(node: Commander, examples: string[]): void {
    finish(node, examples)
    node.hook('preSubcommand', (_parent, child) => void (reached = child))
  }

  function addCommand(parent: Commander, command: CliCommand): void {
    const node = parent.command(command.usage).description(command.summary)
    if (command.choices) node.registeredArguments[0]?.choices(command.choices)
    if (command.alias) node.alias(command.alias)
    for (const option of command.flags ?? []) node.addOption(option)
    const readArguments = takesPlanId(node) ? makeIdOptional(node, command.asksForArgument) : undefined
    finish(node, command.examples).action(() => {
      const { dataDir: _, store: __, format: ___, ...flags } = node.opts()
      const args = node.registeredArguments.map((argument, index) => [argument.name(), node.processedArgs[index]])
      const { values, shifted }: Arguments = readArguments?.(argv) ?? { values: Object.fromEntries(args) }
      chosen = { command, input: { ...flags, ...values }, shifted }
    })
  }

  function addGroup({ name, summary, sections }: Group): void {
    const node = program.command(name).description(summary)
    for (const [heading, commands] of Object.entries(sections)) {
      node.commandsGroup(`${heading}:`)
      for (const command of commands) addCommand(node, command)
    }
    branch(node, firstExamples(Object.values(sections).flat()))
  }

  for (const command of COMMANDS) addCommand(program, command)
  for (const group of GROUPS) addGroup(group)
  branch(program, [...firstExamples(COMMANDS.slice(0, 1)), 'plan list', 'plan retry --help'])
  const warnings: string[] = []
  refuseRepeats(program, new Map(), warnings)

  try {
    program.parse(argv, { from: 'user' })
  } catch (error) {
    if (!(error instanceof CommanderError)) throw error
    const command = { run: async (): Promise<Result> => answer(error, printed.trimEnd(), nameOf(reached)) }
    return { name: nameOf(reached), settings: { format: guessFormat(argv) }, command, input: {}, warnings }
  }
  const settings: Settings = Object.assign({}, ...[program, ...pathOf(reached)].map((node) => node.opts()))
  return { name: nameOf(reached), settings, warnings, ...(chosen as NonNullable<typeof chosen>) }
}

/** Commander throws when it stops early, whether or not anything is wrong. */
function answer({ code, exitCode, message }: CommanderError, printed: string, name: string): Result {
  if (exitCode === 0) {
    return { data: { [code === 'commander.version' ? 'version' : 'help']: printed }, show: () => [printed] }
  }
  if (code === 'commander.help') throw new PlanchartError('INVALID_INPUT', `A command is needed.\n\n${printed}`)
  const problem = message
    // What was not understood is quoted, and may be a mistyped `--store` with its password.
    .replaceAll(/(postgres(?:ql)?:\/\/)[^\s']*/g, '$1…')
    .replaceAll(/(:\/\/)[^\s'/]*@/g, '$1…@')
    // So may the value of an argument, or of a mistyped flag, be a secret.
    .replace(/^(error: (?:option '--arg [^']*' argument|unknown option) '[^=']*=).*'(?= is invalid|\n\(|$)/s, "$1…'")
    .replace(/^error: (.)/, (_, first: string) => first.toUpperCase())
    .replace(/\n\((.*)\)$/, '. $1')
  throw new PlanchartError(
    'INVALID_INPUT',
    `${problem}\nSee: ${['planchart', name, '--help'].filter(Boolean).join(' ')}`,
  )
}
