import { type LanguageModelMiddleware, wrapLanguageModel } from 'ai'
import { z } from 'zod'
import { WorkError } from '../../../machines/model/errors.ts'
import type { Prices } from '../../../store/catalog/actor-types.ts'
import { masked } from '../../../store/secrets.ts'
import { modelSettings } from '../../input/actor.ts'
import { parse } from '../../input/check.ts'
import { timeout } from '../../input/fields.ts'
import type { Duration } from '../../input/types.ts'
import type { Context, StepContext } from '../actor.ts'
import { clip } from '../briefing.ts'
import { priced } from '../prices.ts'

/** What a provider of the AI SDK makes, such as `anthropic('claude-sonnet-5-5')`. */
export type Model = ReturnType<typeof wrapLanguageModel>
export type Reply = Awaited<ReturnType<Model['doGenerate']>>

export interface MeterOptions {
  /** Without them, tokens are counted and the cost is not. */
  prices?: Prices
  /** How long one call may take to answer, before it fails as `transient`. Default: `'5m'`. */
  timeout?: Duration
}

const MAX_LOGGED_LENGTH = 400

export const meterOptions = z.strictObject({ prices: modelSettings.prices, timeout: timeout.default(300_000) })

/** A call whose signal aborts when the work is stopped, or when the answer is late. */
async function inTime<Value>(
  timeoutMs: number,
  signals: (AbortSignal | undefined)[],
  request: (signal: AbortSignal) => PromiseLike<Value>,
): Promise<Value> {
  const late = new AbortController()
  const timer = setTimeout(() => late.abort(), timeoutMs)
  try {
    return await request(AbortSignal.any([late.signal, ...signals.filter((signal) => signal !== undefined)]))
  } catch (error) {
    throw late.signal.aborted ? new WorkError('transient', `The model gave no answer in ${timeoutMs} ms`) : error
  } finally {
    clearTimeout(timer)
  }
}

function middleware(
  ctx: Context & Partial<StepContext>,
  options: MeterOptions,
  send: Context['call'],
): LanguageModelMiddleware {
  const { timeout: timeoutMs, prices } = parse(meterOptions, options, 'options')

  function call<Value>(
    signal: AbortSignal | undefined,
    request: (signal: AbortSignal) => PromiseLike<Value>,
  ): Promise<Value> {
    return send(() => inTime(timeoutMs, [ctx.signal, signal], request))
  }

  function count({ inputTokens: { total: inputTokens }, outputTokens: { total: outputTokens } }: Reply['usage']): void {
    if ((inputTokens ?? outputTokens) === undefined) ctx.log('The model reported no usage, so budgets miss this call.')
    else ctx.reportUsage(priced({ inputTokens, outputTokens }, prices))
  }

  function logCall({ toolName, input }: { toolName: string; input: string }): void {
    ctx.log(`→ ${toolName} ${clip(masked(input), MAX_LOGGED_LENGTH)}`)
  }

  return {
    specificationVersion: 'v3',
    async wrapGenerate({ model, params }) {
      const reply = await call(params.abortSignal, (abortSignal) => model.doGenerate({ ...params, abortSignal }))
      count(reply.usage)
      for (const warning of reply.warnings) ctx.log(`Warning from the model's provider: ${JSON.stringify(warning)}`)
      for (const part of reply.content) {
        if (part.type === 'tool-call') logCall(part)
        if (part.type !== 'text' || part.text.trim() === '') continue
        ctx.log(part.text.trim())
        ctx.emit?.({ type: 'text', text: part.text })
      }
      // The SDK would print them on the host's stdout.
      return { ...reply, warnings: [] }
    },
    async wrapStream({ model, params }) {
      const reply = await call(params.abortSignal, (abortSignal) => model.doStream({ ...params, abortSignal }))
      const stream = reply.stream.pipeThrough(
        new TransformStream({
          transform(part, controller) {
            if (part.type === 'finish') count(part.usage)
            if (part.type === 'tool-call') logCall(part)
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
export function meteredModel(model: Model, ctx: Context, options: MeterOptions = {}): Model {
  return wrapLanguageModel({ model, middleware: middleware(ctx, options, (request) => ctx.call(request)) })
}

/** For use inside `ctx.once`, which checks the budget and repeats the call itself. */
export function meterInCall(model: Model, ctx: Context, options: MeterOptions): Model {
  return wrapLanguageModel({ model, middleware: middleware(ctx, options, async (request) => request()) })
}
