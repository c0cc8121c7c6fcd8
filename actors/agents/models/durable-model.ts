import { wrapLanguageModel } from 'ai'
import { WorkError } from '../../../machines/model/errors.ts'
import type { Json } from '../../../machines/model/json.ts'
import { parse } from '../../input/check.ts'
import { label } from '../../input/fields.ts'
import type { Context } from '../actor.ts'
import { messageOf } from '../classify/describe.ts'
import { decode, encode } from './encoding.ts'
import { liveStream } from './live.ts'
import { type MeterOptions, meterInCall, meterOptions } from './meter.ts'
import { throwIfRefused } from './refusals.ts'
import {
  type AnyModel,
  keepingVersion,
  type Model,
  type ModelV4,
  type Part,
  type Prompt,
  type Reply,
  type Streamed,
  type Wrapped,
} from './sdk.ts'

export interface DurableModelOptions extends MeterOptions {
  /** What its calls are recorded as. Agents that run side by side in one step each need their own. Default: `'model'`. */
  name?: string
}

/** Gives a call's recorded reply, or else records the one that `request` brings. */
type Remember = (request: () => Promise<unknown>) => Promise<unknown>

const optionsSchema = meterOptions.extend({ name: label.default('model') })

/** A failure that follows only these has shown the reader nothing, so the call can still be repeated. */
const PREAMBLE = new Set(['stream-start', 'response-metadata', 'raw', 'ping'])

/** The request holds the whole conversation, and the response's headers may hold cookies. */
function withoutHttp({ request: _, response, ...reply }: Reply): Reply {
  return { ...reply, response: { id: response?.id, modelId: response?.modelId, timestamp: response?.timestamp } }
}

/** Joins each run of deltas, for a long reply would pass the limit on a result if every token were a part. */
function append(parts: Part[], part: Part): void {
  const last = parts.at(-1)
  if (last && 'delta' in last && 'delta' in part && last.type === part.type && last.id === part.id) {
    const providerMetadata = part.providerMetadata ?? last.providerMetadata
    parts[parts.length - 1] = { ...part, delta: last.delta + part.delta, providerMetadata }
  } else if (part.type !== 'raw') parts.push(part)
}

/** Passes parts on as they come. The SDK starts the tools on `finish`, so that waits until the reply is recorded. */
async function relay(remember: Remember, open: () => PromiseLike<Streamed>, send: (part: Part) => void): Promise<void> {
  let hasBegun = false
  let held: Part[] | undefined
  let broken: { error: unknown } | undefined
  const request = async (): Promise<Part[]> => {
    const parts: Part[] = []
    held = []
    try {
      for await (const part of (await open()).stream) {
        if (part.type === 'error') throw part.error
        append(parts, part)
        held.push(part)
        if (held.some(({ type }) => type === 'finish') || (!hasBegun && PREAMBLE.has(part.type))) continue
        hasBegun = true
        for (const each of held.splice(0)) send(each)
      }
      if (!held.some(({ type }) => type === 'finish')) throw new WorkError('transient', "The model's stream broke off")
      return parts
    } catch (error) {
      if (!hasBegun) throw error
      // A repeat in place would show the reader the start twice, so the call sees an error that is not transient.
      broken = { error }
      throw new WorkError('provider', messageOf(error))
    }
  }
  const recorded = await remember(request).catch((error: unknown) => Promise.reject(broken ? broken.error : error))
  for (const part of held ?? (recorded as Part[])) send(part)
}

/** Makes each call of a model a recorded call. `inputOf` gives what must be the same for a reply to be replayed. */
export function recordedModel(model: Model, ctx: Context, name: string, inputOf: (prompt: Prompt) => unknown): Model {
  function remembering(kind: 'generate' | 'stream', prompt: Prompt): Remember {
    return async (request) => {
      throwIfRefused(ctx)
      const input = encode([kind, inputOf(prompt)], 'The prompt')
      const record = async (): Promise<Json | undefined> => encode(await request(), "The model's reply")
      return decode(await ctx.once(name, record, { files: false, input }))
    }
  }
  return wrapLanguageModel({
    model,
    middleware: {
      specificationVersion: 'v3',
      wrapGenerate: async ({ doGenerate, params }) =>
        (await remembering('generate', params.prompt)(async () => withoutHttp(await doGenerate()))) as Reply,
      // A failure breaks the stream. Were it thrown from here, the SDK would end the loop as if the agent had finished.
      wrapStream: async ({ doStream, params }) => ({
        stream: liveStream<Part>((send) => relay(remembering('stream', params.prompt), doStream, send)),
      }),
    },
  })
}

/** The other messages come from recorded calls, which have inputs of their own. */
function instructionsIn(prompt: Prompt): Prompt {
  return prompt.filter(({ role }) => role === 'system' || role === 'user')
}

/**
 * `meteredModel`, with each call recorded: when the step runs again, the replies that it has had are replayed at no
 * cost. A call whose system or user messages have changed is dropped, with all after it.
 *
 * @example new ToolLoopAgent({ model: durableModel(model, ctx), tools: durableTools(tools, ctx), maxRetries: 0 })
 */
export function durableModel<Inner extends ModelV4>(
  model: Inner,
  ctx: Context,
  options?: DurableModelOptions,
): Wrapped<Inner>
export function durableModel(model: Model, ctx: Context, options?: DurableModelOptions): Model
export function durableModel(model: AnyModel, ctx: Context, options: DurableModelOptions = {}): AnyModel {
  const { name, ...metering } = parse(optionsSchema, options, 'options')
  return keepingVersion(model, (inner) => recordedModel(meterInCall(inner, ctx, metering), ctx, name, instructionsIn))
}
