import { existsSync, realpathSync } from 'node:fs'
import { dirname, relative, resolve, sep } from 'node:path'
import type { ToolCallUpdate, ToolKind } from '@agentclientprotocol/sdk/unstable'
import type { Json } from '../../../machines/model/json.ts'
import { shellQuote } from '../../../machines/model/shell-quote.ts'
import { at, listAt, textAt } from '../dialects/dialect.ts'
import type { Harness } from '../harness.ts'
import type { Request } from '../ledger.ts'

const EDITING: ToolKind[] = ['edit', 'delete', 'move']
const READING: ToolKind[] = ['read', 'search', 'think']
const VERBS: Partial<Record<ToolKind, string>> = { read: 'Read', edit: 'Edit', delete: 'Delete', move: 'Move' }

/** What agents like to add to a command, and which changes only how much they see of its output. */
const TRIMMING = /( 2>&1)?( \| (head|tail)( -n)? -?\d+)?$/
const MAX_SHOWN_INPUT_LENGTH = 8000
const MAX_PRINTED_LENGTH = 8000

/** Also of a file that has yet to be made, in a folder that is reached through a link. */
function realPath(path: string): string {
  let existing = path
  while (!existsSync(existing)) existing = dirname(existing)
  return realpathSync(existing) + path.slice(existing.length)
}

/** All that an agent has said of one tool call. */
export class ToolCall {
  readonly id: string
  /** It may be changing files at this moment. */
  isRunning = false
  hasEnded = false
  #known: ToolCallUpdate
  /** The end of what its command has printed, which Codex sends in pieces. */
  #printed = ''

  constructor(id: string) {
    this.id = id
    this.#known = { toolCallId: id }
  }

  merge(update: ToolCallUpdate): void {
    const piece = at(update, '_meta.terminal_output_delta.data')
    if (typeof piece === 'string') this.#printed = (this.#printed + piece).slice(-MAX_PRINTED_LENGTH)
    const given = Object.entries(update).filter(([, value]) => value !== null && value !== undefined)
    // The content that tells which files an edit is for gives way to its result.
    const locations = this.#paths.map((path) => ({ path }))
    this.#known = { ...this.#known, locations, ...Object.fromEntries(given) }
  }

  get #kind(): ToolKind {
    return this.#known.kind ?? 'other'
  }

  get #paths(): string[] {
    const places = [...listAt(this.#known, 'locations'), ...listAt(this.#known, 'content')]
    return [...new Set(places.flatMap((place) => textAt(place, 'path') ?? []))]
  }

  get #command(): string | undefined {
    if (this.#kind !== 'execute') return undefined
    const words = listAt(this.#known, 'rawInput.command').map((word) => shellQuote(String(word)))
    return (words.join(' ') || textAt(this.#known, 'rawInput.command', 'title'))?.trim()
  }

  get title(): string {
    const [command, verb, paths] = [this.#command, VERBS[this.#kind], this.#paths]
    if (command) return `Run ${command}`
    return verb && paths[0] ? `${verb} ${paths.join(', ')}` : (textAt(this.#known, 'title', 'name') ?? 'a tool')
  }

  get error(): string | undefined {
    if (this.#known.status !== 'failed') return undefined
    return textAt(this.#known, 'rawOutput', 'rawOutput.error', 'content.0.content.text') ?? this.#printed
  }

  get mayWrite(): boolean {
    return !READING.includes(this.#kind) && this.#kind !== 'fetch'
  }

  /** A call of any other kind may be a subagent, whose own calls come and go while it lasts. */
  get writesItself(): boolean {
    return EDITING.includes(this.#kind) || this.#kind === 'execute'
  }

  /** What a person is asked. A command's description is left out, since the agent may word it anew when it repeats it. */
  get request(): Request {
    const [command, input] = [this.#command, this.#known.rawInput as Json | undefined]
    if (command) return { command }
    const isShown = input !== undefined && JSON.stringify(input).length <= MAX_SHOWN_INPUT_LENGTH
    return { tool: this.title, ...(isShown && { input }) }
  }

  /** Whether it needs no leave: it is one of the plan's checks, or reads or edits the plan's own files. */
  isRoutine({ checks, root }: Harness, cwd: string): boolean {
    const [command, paths] = [this.#command, this.#paths]
    const isInside = (path: string): boolean => {
      const parts = relative(realPath(root), realPath(resolve(cwd, path))).split(sep)
      return parts[0] !== '..' && !parts.includes('.git')
    }
    if (command) {
      const folder = at(this.#known, 'rawInput.cwd') ?? cwd
      const plain = command.replace(`cd ${cwd} && `, (match, place) => (place === 0 ? '' : match))
      const isCheck = checks.includes(plain) || checks.includes(plain.replace(TRIMMING, ''))
      return isCheck && typeof folder === 'string' && isInside(folder)
    }
    if (EDITING.includes(this.#kind)) return paths.length > 0 && paths.every(isInside)
    return READING.includes(this.#kind) && paths.every(isInside)
  }
}
