import { type LanguageModelMiddleware, wrapLanguageModel } from 'ai'
import { z } from 'zod'
import { WorkError } from '../../../machines/model/errors.ts'
import type { Prices } from '../../../store/catalog/actor-types.ts'
import { modelSettings } from '../../input/actor.ts'
import { parse } from '../../input/check.ts'
import { timeout } from '../../input/fields.ts'
import type { Duration } from '../../input/types.ts'
import type { Context, StepContext } from '../actor.ts'
import { priced } from '../prices.ts'
import { Collector } from './collect.ts'
import {
  type AnyModel,
  keepingVersion,
  type Model,
  type ModelV4,
  type Reply,
  type Request,
  type Wrapped,
} from './sdk.ts'
import { Transcript } from './transcript.ts'

export interface MeterOptions {
  /** Without them, tokens are counted and the cost is not. */
  prices?: Prices
  /** How long one call may take to answer, before it fails as `transient`. Default: five minutes of silence. */
  timeout?: Duration
}

/** Makes one request. It calls `heard` at each sign of life. */
type Exchange<Value> = (signal: AbortSignal, heard: () => void) => PromiseLike<Value>

const MAX_SILENCE_MS = 300_000

export const meterOptions = z.strictObject({ prices: modelSettings.prices, timeout: timeout.optional() })

/** Its signal aborts when the work is stopped, or when the timeout passes. With none, only silence is timed. */
async function inTime<Value>(
  timeoutMs: number | undefined,
  signals: (AbortSignal | undefined)[],
  exchange: Exchange<Value>,
): Promise<Value> {
  const late = new AbortController()
  const timer = setTimeout(() => late.abort(), timeoutMs ?? MAX_SILENCE_MS)
  let hasBegun = false
  const heard = (): void => {
    hasBegun = true
    if (timeoutMs === undefined) timer.refresh()
  }
  try {
    return await exchange(AbortSignal.any([late.signal, ...signals.filter((signal) => signal !== undefined)]), heard)
  } catch (error) {
    if (!late.signal.aborted) throw error
    const what = !hasBegun ? 'gave no answer in' : timeoutMs ? 'did not finish its answer in' : 'fell silent for'
    throw new WorkError('transient', `The model ${what} ${timeoutMs ?? MAX_SILENCE_MS} ms`)
  } finally {
    clearTimeout(timer)
  }
}

function middleware(
  ctx: Context & Partial<StepContext>,
  options: MeterOptions,
  send: Context['call'],
  streams = false,
): LanguageModelMiddleware {
  const { timeout: timeoutMs, prices } = parse(meterOptions, options, 'options')
  const warned = new Set<string>()

  function call<Value>({ abortSignal }: Request, exchange: Exchange<Value>): Promise<Value> {
    return send(() => inTime(timeoutMs, [ctx.signal, abortSignal], exchange))
  }

  function count(usage: Reply['usage'] | undefined): void {
    const { total: inputTokens, cacheRead, cacheWrite } = usage?.inputTokens ?? {}
    const outputTokens = usage?.outputTokens.total
    if ((inputTokens ?? outputTokens) === undefined) ctx.log('The model reported no usage, so budgets miss this call.')
    else ctx.reportUsage(priced({ inputTokens, outputTokens, cacheRead, cacheWrite }, prices))
  }

  async function generate(model: Model, request: Request): Promise<Reply> {
    const reply = await model.doGenerate(request)
    count(reply.usage)
    const transcript = new Transcript(ctx)
    for (const part of reply.content) transcript.show(part)
    return reply
  }

  async function collect(model: Model, request: Request, heard: () => void): Promise<Reply> {
    // The raw chunks include the pings of a model that is still thinking.
    const streamed = await model.doStream({ ...request, includeRawChunks: true })
    const [collector, transcript] = [new Collector(), new Transcript(ctx)]
    try {
      return await collector.read(streamed, (part) => {
        heard()
        transcript.show(part)
      })
    } finally {
      transcript.flush()
      count(collector.usage)
    }
  }

  return {
    specificationVersion: 'v3',
    async wrapGenerate({ model, params }) {
      const request = streams ? collect : generate
      const reply = await call(params, (abortSignal, heard) => request(model, { ...params, abortSignal }, heard))
      for (const warning of reply.warnings.map((each) => JSON.stringify(each))) {
        if (!warned.has(warning)) ctx.log(`Warning from the model's provider: ${warning}`)
        warned.add(warning)
      }
      // The SDK would print them on the host's stdout.
      return { ...reply, warnings: [] }
    },
    async wrapStream({ model, params }) {
      const reply = await call(params, (abortSignal) => model.doStream({ ...params, abortSignal }))
      const transcript = new Transcript(ctx)
      const stream = reply.stream.pipeThrough(
        new TransformStream({
          transform(part, controller) {
            if (part.type === 'finish') count(part.usage)
            if (part.type === 'tool-call') transcript.show(part)
            if (part.type === 'text-delta') ctx.emit?.({ type: 'text', text: part.delta })
            controller.enqueue(part)
          },
        }),
      )
      return { ...reply, stream }
    },
  }
}

/**
 * Ties a model to a plan, for an agent that has its own loop. Each call checks the budget, reports its usage, logs its
 * tool calls, emits its text and stops with the plan. After a transient failure that call alone is repeated, so turn
 * the SDK's own retries off.
 *
 * @example await generateText({ model: meteredModel(model, ctx), maxRetries: 0, prompt: step.prompt })
 */
export function meteredModel<Inner extends ModelV4>(model: Inner, ctx: Context, options?: MeterOptions): Wrapped<Inner>
export function meteredModel(model: Model, ctx: Context, options?: MeterOptions): Model
export function meteredModel(model: AnyModel, ctx: Context, options: MeterOptions = {}): AnyModel {
  const metering = middleware(ctx, options, (request) => ctx.call(request))
  return keepingVersion(model, (inner) => wrapLanguageModel({ model: inner, middleware: metering }))
}

/**
 * For use inside `ctx.once`, which checks the budget and repeats the call itself.
 * `streams`: a whole reply is fetched as a stream, and shown as it comes.
 */
export function meterInCall(model: Model, ctx: Context, options: MeterOptions, streams?: boolean): Model {
  return wrapLanguageModel({ model, middleware: middleware(ctx, options, async (request) => request(), streams) })
}
