import { clip } from '../briefing.ts'
import type { Prompt } from './sdk.ts'

type Message = Prompt[number]
type MessagePart = Exclude<Message['content'], string>[number]

interface Candidate {
  /** The message's index, and the part's. */
  key: string
  part: MessagePart
  isLatest: boolean
}

/** Anything shorter is not worth its note. */
const MIN_LENGTH = 400
const REMOVED = '[Removed to save space. Call the tool again if you still need this.]'
const SHORTENED = '\n[Shortened to fit. Ask for less at a time.]'

export function lengthOf(value: unknown): number {
  return JSON.stringify(value).length
}

function candidatesIn(prompt: Prompt): Candidate[] {
  const lastReply = prompt.findLastIndex(({ role }) => role === 'assistant')
  return prompt.flatMap(({ content }, index) =>
    typeof content === 'string'
      ? []
      : content.map((part, at) => ({ key: `${index} ${at}`, part, isLatest: index > lastReply })),
  )
}

function withoutLongStrings(input: unknown): unknown {
  const shorten = (_key: string, value: unknown): unknown =>
    typeof value === 'string' && value.length > MIN_LENGTH ? clip(value, MIN_LENGTH / 2) : value
  return JSON.parse(JSON.stringify(input, shorten))
}

/**
 * Shortens a conversation that only grows. What it has cut stays cut in the same way, so between two trims the
 * provider's cache holds. No message is dropped, and so each tool call keeps its result.
 */
export class Trimmer {
  readonly #cuts = new Map<string, MessagePart>()
  /** The messages before this index are sent without their reasoning. */
  #reasoningFrom = 0

  view(prompt: Prompt): Prompt {
    return prompt.flatMap((message, index) => {
      if (message.role === 'system') return message
      const content = message.content
        .map((part, at) => this.#cuts.get(`${index} ${at}`) ?? part)
        .filter(({ type }) => type !== 'reasoning' || index >= this.#reasoningFrom)
      return content.length > 0 ? ({ ...message, content } as Message) : []
    })
  }

  /**
   * Cuts until the view has about this length: the results that the model has read, oldest first; then the long inputs
   * of its calls; then the results that it has yet to read. Gives false if nothing was left to cut.
   */
  trim(prompt: Prompt, maxLength: number): boolean {
    const before = lengthOf(this.view(prompt))
    let length = before
    const cut = ({ key, part }: Candidate, shorter: MessagePart): void => {
      const saved = lengthOf(this.#cuts.get(key) ?? part) - lengthOf(shorter)
      if (length <= maxLength || saved < MIN_LENGTH / 2) return
      this.#cuts.set(key, shorter)
      length -= saved
    }
    const all = candidatesIn(prompt)
    for (const each of all) {
      if (each.part.type === 'tool-result' && !each.isLatest)
        cut(each, { ...each.part, output: { type: 'text', value: REMOVED } })
    }
    for (const each of all) {
      if (each.part.type === 'tool-call' && !each.part.providerExecuted)
        cut(each, { ...each.part, input: withoutLongStrings(each.part.input) })
    }
    const latest = all.filter(({ part, isLatest }) => isLatest && part.type === 'tool-result')
    const taken = latest.reduce((sum, { key, part }) => sum + lengthOf(this.#cuts.get(key) ?? part), 0)
    const share = Math.max(MIN_LENGTH, (maxLength - (length - taken)) / latest.length)
    for (const each of latest) {
      if (each.part.type !== 'tool-result' || !('value' in each.part.output)) continue
      const { value } = each.part.output
      const text = typeof value === 'string' ? value : JSON.stringify(value)
      const kept = Math.floor((share * text.length) / lengthOf(each.part))
      cut(each, { ...each.part, output: { type: 'text', value: clip(text, Math.max(kept, 2)) + SHORTENED } })
    }
    return length < before
  }

  /** Gives false if the view has none. */
  dropReasoning(prompt: Prompt): boolean {
    const before = lengthOf(this.view(prompt))
    this.#reasoningFrom = prompt.length
    return lengthOf(this.view(prompt)) < before
  }
}
