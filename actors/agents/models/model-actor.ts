import { generateText, type ModelMessage, stepCountIs, type ToolSet } from 'ai'
import { z } from 'zod'
import { WorkError } from '../../../machines/model/errors.ts'
import { FILE_TOOLS, type ModelSettings, type ToolName } from '../../../store/catalog/actor-types.ts'
import { modelSettings } from '../../input/actor.ts'
import { parse } from '../../input/check.ts'
import type { Actor, Context, StepContext } from '../actor.ts'
import { briefing, conclude, EXECUTOR_ROLE } from '../briefing.ts'
import { get } from '../classify/clues.ts'
import { messageOf } from '../classify/describe.ts'
import { askForStrategy, strategistRole } from '../strategy.ts'
import { type MeterOptions, type Model, meteredModel, meterOptions } from './meter.ts'
import { sandboxTools } from './tools.ts'

export interface ModelActorOptions extends ModelSettings, MeterOptions {
  /** A model of the AI SDK, or a function that gives one for each step. */
  model: Model | ((ctx: Context) => Model | Promise<Model>)
  /** The host's own tools, beside those of the sandbox. Only the executor gets them. */
  extraTools?: ToolSet | ((ctx: StepContext) => ToolSet | Promise<ToolSet>)
}

const DEFAULT_MAX_TURNS = 50
const READING: ToolName[] = ['list', 'search', 'read']

const optionsSchema = meterOptions.extend({
  ...modelSettings,
  model: z.custom(
    (model) => typeof model === 'function' || typeof get(model, 'doGenerate') === 'function',
    'must be a model of the AI SDK, or a function that gives one',
  ),
  extraTools: z.unknown().optional(),
})

/** One conversation, which a strategist takes up again for a repair. It gives the reply to each message. */
async function converse(
  { model: given, systemPrompt, maxTurns = DEFAULT_MAX_TURNS, prices, timeout }: ModelActorOptions,
  ctx: Context,
  role: string,
  tools: ToolSet,
): Promise<(content: string) => Promise<string>> {
  const model = meteredModel(typeof given === 'function' ? await given(ctx) : given, ctx, { prices, timeout })
  const messages: ModelMessage[] = []
  return async (content) => {
    messages.push({ role: 'user', content })
    const { text, finishReason, toolCalls, steps, response } = await generateText({
      model,
      system: [role, systemPrompt].filter(Boolean).join('\n\n'),
      messages,
      tools,
      stopWhen: stepCountIs(maxTurns),
      maxRetries: 0,
      abortSignal: ctx.signal,
      // Or every turn would keep its own copy of the whole conversation.
      experimental_include: { requestBody: false, responseBody: false },
      onStepFinish({ content: parts }) {
        for (const part of parts)
          if (part.type === 'tool-error') ctx.log(`✗ ${part.toolName}: ${messageOf(part.error)}`)
      },
    })
    if (finishReason === 'length' || finishReason === 'content-filter' || finishReason === 'error') {
      throw new WorkError('provider', `The model's reply was cut short (${finishReason})`, { output: text })
    }
    if (toolCalls.some(({ providerExecuted }) => !providerExecuted))
      throw unfinished(steps.length >= maxTurns, maxTurns)
    messages.push(...response.messages)
    return text
  }
}

function unfinished(isOutOfTurns: boolean, maxTurns: number): WorkError {
  if (!isOutOfTurns) {
    return new WorkError('execution', 'The model called a tool that has no execute function, or that needs approval')
  }
  return new WorkError('execution', `The model was still calling tools after ${maxTurns} turns`, {
    hint: "Raise the actor's max_turns, or narrow the work with `plan prompt`. Then retry.",
  })
}

/**
 * Makes a strategist and executor of any model of the AI SDK.
 *
 * @example
 * const coder = modelActor({ model: anthropic('claude-sonnet-5-5'), extraTools: { lookUpTicket } })
 * const runtime = await createRuntime({ actors: { coder } })
 */
export function modelActor(options: ModelActorOptions): Actor {
  parse(optionsSchema, options, 'options')
  const { tools = FILE_TOOLS, extraTools, prices } = options
  return {
    kind: 'llm',
    unpriced: prices
      ? undefined
      : 'Give modelActor `prices: { input: 3, output: 15 }`, with your own for a million tokens.',
    async strategize(ctx) {
      const mayRun = tools.includes('shell')
      const reading = READING.filter((name) => tools.includes(name))
      const say = await converse(options, ctx, strategistRole(mayRun), sandboxTools(ctx, reading))
      return askForStrategy(ctx, { mayRun, ask: async (repair) => say(repair?.complaint ?? (await briefing(ctx))) })
    },
    async execute(step, ctx) {
      const extra = typeof extraTools === 'function' ? await extraTools(ctx) : extraTools
      const say = await converse(options, ctx, EXECUTOR_ROLE, { ...sandboxTools(ctx, tools), ...extra })
      return conclude(step, ctx, await say(await briefing(ctx, step)))
    },
  }
}
