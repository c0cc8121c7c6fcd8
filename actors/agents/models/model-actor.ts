import type { ToolSet } from 'ai'
import { z } from 'zod'
import { FILE_TOOLS, type ModelSettings, type ToolName } from '../../../store/catalog/actor-types.ts'
import { modelSettings } from '../../input/actor.ts'
import { parse } from '../../input/check.ts'
import type { Actor, Context, StepContext } from '../actor.ts'
import { conclude, EXECUTOR_ROLE } from '../briefing.ts'
import { get } from '../classify/clues.ts'
import { askForStrategy, strategistRole } from '../strategy.ts'
import { converse } from './conversation.ts'
import { type MeterOptions, type Model, meterOptions } from './meter.ts'
import { sandboxTools } from './tools.ts'

export interface ModelActorOptions extends ModelSettings, MeterOptions {
  /** A model of the AI SDK, or a function that gives one for each step. */
  model: Model | ((ctx: Context) => Model | Promise<Model>)
  /** The host's own tools, beside those of the sandbox. Only the executor gets them. */
  extraTools?: ToolSet | ((ctx: StepContext) => ToolSet | Promise<ToolSet>)
}

const READING: ToolName[] = ['list', 'search', 'read']

const optionsSchema = meterOptions.extend({
  ...modelSettings,
  model: z.custom(
    (model) => typeof model === 'function' || typeof get(model, 'doGenerate') === 'function',
    'must be a model of the AI SDK, or a function that gives one',
  ),
  extraTools: z.unknown().optional(),
})

/**
 * Makes a strategist, executor and reviewer of any model of the AI SDK.
 *
 * @example
 * const coder = modelActor({ model: anthropic('claude-sonnet-5-5'), extraTools: { lookUpTicket } })
 * const runtime = await createRuntime({ actors: { coder } })
 */
export function modelActor(options: ModelActorOptions): Actor {
  parse(optionsSchema, options, 'options')
  const { model, tools = FILE_TOOLS, extraTools, ...settings } = options
  const reading = READING.filter((name) => tools.includes(name))
  const modelFor = async (ctx: Context): Promise<Model> => (typeof model === 'function' ? model(ctx) : model)
  return {
    kind: 'llm',
    unpriced: settings.prices
      ? undefined
      : 'Give modelActor `prices: { input: 3, output: 15 }`, with your own for a million tokens.',
    async strategize(ctx) {
      const mayRun = tools.includes('shell')
      const say = await converse(ctx, {
        ...settings,
        model: await modelFor(ctx),
        role: strategistRole(mayRun),
        tools: sandboxTools(ctx, reading),
        readOnly: reading,
      })
      return askForStrategy(ctx, { mayRun, ask: (repair) => say(repair?.complaint) })
    },
    async review({ prompt }, ctx) {
      const say = await converse(ctx, {
        ...settings,
        model: await modelFor(ctx),
        role: 'You are a reviewer.',
        tools: sandboxTools(ctx, reading),
        readOnly: reading,
      })
      return say(prompt)
    },
    async execute(step, ctx) {
      const extra = typeof extraTools === 'function' ? await extraTools(ctx) : extraTools
      const say = await converse(ctx, {
        ...settings,
        model: await modelFor(ctx),
        role: EXECUTOR_ROLE,
        tools: { ...sandboxTools(ctx, tools), ...extra },
        readOnly: reading.filter((name) => !extra?.[name]),
        step,
      })
      return conclude(step, ctx, await say())
    },
  }
}
