import { z } from 'zod'
import { FILE_TOOLS, type ModelSettings, type ToolName } from '../../../store/catalog/actor-types.ts'
import { checkWindow, modelSettings } from '../../input/actor.ts'
import { parse } from '../../input/check.ts'
import type { Actor, Context, StepContext } from '../actor.ts'
import { conclude, EXECUTOR_ROLE } from '../briefing.ts'
import { get } from '../classify/clues.ts'
import { isConfined } from '../running.ts'
import { askForStrategy, strategistRole } from '../strategy.ts'
import { converse } from './conversation.ts'
import { type MeterOptions, meterOptions } from './meter.ts'
import { type AnyModel, type AnyTools, asOwnTools, type Model } from './sdk.ts'
import { sandboxTools } from './tools.ts'

export interface ModelActorOptions extends ModelSettings, MeterOptions {
  /** A model of the AI SDK, or a function that gives one for each step. */
  model: AnyModel | ((ctx: Context) => AnyModel | Promise<AnyModel>)
  /** The host's own tools, beside those of the sandbox. Only the executor gets them. */
  extraTools?: AnyTools | ((ctx: StepContext) => AnyTools | Promise<AnyTools>)
}

const READING: ToolName[] = ['list', 'search', 'read']

const optionsSchema = meterOptions
  .extend({
    ...modelSettings,
    model: z.custom(
      (model) => typeof model === 'function' || typeof get(model, 'doGenerate') === 'function',
      'must be a model of the AI SDK, or a function that gives one',
    ),
    extraTools: z.unknown().optional(),
  })
  .superRefine(checkWindow)

/**
 * Makes a strategist, executor and reviewer of any model of the AI SDK.
 *
 * @example
 * const coder = modelActor({ model: anthropic('claude-sonnet-5-5'), extraTools: { lookUpTicket } })
 * const runtime = await createRuntime({ actors: { coder } })
 */
export function modelActor(options: ModelActorOptions): Actor {
  parse(optionsSchema, options, 'options')
  const { model, tools: listed, extraTools, ...settings } = options
  const tools = listed ?? FILE_TOOLS
  const executorTools = (ctx: Context): readonly ToolName[] => listed ?? (isConfined(ctx) ? [...tools, 'shell'] : tools)
  const reading = READING.filter((name) => tools.includes(name))
  const modelFor = async (ctx: Context): Promise<Model> =>
    (typeof model === 'function' ? await model(ctx) : model) as Model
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
      const extra = asOwnTools(typeof extraTools === 'function' ? await extraTools(ctx) : extraTools)
      const say = await converse(ctx, {
        ...settings,
        model: await modelFor(ctx),
        role: EXECUTOR_ROLE,
        tools: { ...sandboxTools(ctx, executorTools(ctx)), ...extra },
        readOnly: reading.filter((name) => !extra[name]),
        step,
      })
      return conclude(step, ctx, await say())
    },
  }
}
