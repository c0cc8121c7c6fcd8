import type { Readable } from 'node:stream'
import type { Commands } from '../../machines/model/action.ts'
import type { Json } from '../../machines/model/json.ts'
import type { ExecOptions, ExecResult } from './actor.ts'

export interface AgentProgram extends Pick<ExecOptions, 'env' | 'onOutput'> {
  argv: string[]
  input?: string | Readable
  /** Stops it, as the end of the try also does. */
  stop: AbortSignal
  /** Keeps its output out of the log. */
  isQuiet: boolean
  /** Asks it to wind up and say what it has spent, shortly before it is made to end. */
  interrupt?: (pid: number) => void
}

/** The calls of an agent in another process, which are known only once it has made them. */
export interface AgentCalls {
  /** The results of those that earlier tries recorded and this one has not been given, oldest first. */
  recall(): Promise<Json[]>
  /** Records one. With `files`, what has changed since the last checkpoint becomes its checkpoint. */
  keep(name: string, result: Json, files: boolean): Promise<void>
}

/** What the try that runs an agent program does for it. */
export interface Harness {
  commands: Commands
  /** The commands of the plan's validations and invariants, as they would be typed in `ctx.cwd`. */
  checks: string[]
  /** The top of the files that it works on. `ctx.cwd` is this, or lies within it. */
  root: string
  /** Differs in a fork, and after any work has been taken back. */
  timeline: string
  /** Absent unless the try is a step's. */
  calls: AgentCalls | undefined
  /** The result of the latest call of this name that a finished step made. */
  earlier(name: string): Promise<Json | undefined>
  /** What the plan has cost so far. */
  spent(): number
  /** What is left of the tightest `maxCost`, if there is one. */
  costLeft(): Promise<number | undefined>
  warn(message: string): void
  /** Every agent program starts here. */
  start(program: AgentProgram): Promise<ExecResult>
}
