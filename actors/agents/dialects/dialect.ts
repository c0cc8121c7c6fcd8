import type { Commands } from '../../../machines/model/action.ts'
import type { Trouble } from '../agent-failure.ts'
import { get, isText } from '../classify/clues.ts'
import type { Request } from '../ledger.ts'
import type { Narrator } from '../narrator.ts'
import type { CachedUsage } from '../prices.ts'

/** What the plan lets one run of a program do. */
export interface Terms {
  /** The command line that the flags are added to. */
  argv: readonly string[]
  commands: Commands
  /** The commands that it may run, unless it may run all. */
  allowed: string[]
  costLeft: number | undefined
}

/** Whom a listener tells of what happens while the program runs. */
export interface Audience {
  narrator: Narrator
  refused(this: void, request: Request): void
  /** Stops the program, which would only go on failing. */
  giveUp(trouble: Trouble): void
}

/** What an agent CLI printed, understood. */
export interface Reading {
  /** Default: the lines that were no events. */
  reply?: string
  usage?: CachedUsage
  /** Some of them fail and still exit with 0. */
  trouble?: Trouble
}

/** Follows one run of a program. */
export interface Listener {
  /** Takes a line of JSON from stdout. Gives false if it is no sign of progress. Without it, all output is logged. */
  event?(event: unknown): boolean | void
  stderr?(line: string): void
  /** Given the ends of stderr, and of the lines of stdout that were no events. */
  finish(printed: { stdout: string; stderr: string }): Reading | Promise<Reading>
}

/** How one agent CLI is told what it may do, and how it tells what it does. */
export interface Dialect {
  /** The most that it tells of what it spent. */
  reports: 'nothing' | 'tokens' | 'cost'
  /** The name of the program that takes `flags`. */
  program?: string
  flags?(terms: Terms): string[]
  /** The command line to run in a confined plan, if that differs. */
  confined?(argv: readonly string[]): string[]
  /** Whether it holds back a command that is not allowed, and says which. */
  canAsk?: true
  listen(audience: Audience): Listener
  /** The names of what it leaves among the files for its own use. */
  litter?: RegExp
}

export function at(value: unknown, path: string): unknown {
  return path.split('.').reduce(get, value)
}

export function textAt(value: unknown, ...paths: string[]): string | undefined {
  return paths.map((path) => at(value, path)).find(isText)
}

export function listAt(value: unknown, path: string): unknown[] {
  const found = at(value, path)
  return Array.isArray(found) ? found : []
}

/** Versions differ in which counts they print, so one that is missing is 0. */
export function sum(values: unknown[], ...paths: string[]): number {
  const amounts = values.flatMap((value) => paths.map((path) => Number(at(value, path))))
  return amounts.filter((amount) => amount > 0).reduce((total, amount) => total + amount, 0)
}

/** The tool's name, and the one argument that says most about the call. */
export function titleOf(tool: string, input: unknown): string {
  const keys = ['command', 'file_path', 'notebook_path', 'pattern', 'path', 'dir_path', 'url', 'query', 'description']
  return `${tool} ${textAt(input, ...keys) ?? ''}`.trim()
}

/** These programs judge each part of a list or a pipeline by itself. Where quotes could hide a `;`, it is left whole. */
export function withParts(command: string): string[] {
  const parts = /["'`(\\#]|<</.test(command) ? [] : command.split(/&&|[|;\n]/).map((part) => part.trim())
  return [...new Set([command, ...parts])].filter(Boolean)
}
