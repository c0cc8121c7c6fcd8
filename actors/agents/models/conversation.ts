import { generateText, type LanguageModelMiddleware, type ModelMessage, type ToolSet, wrapLanguageModel } from 'ai'
import { WorkError } from '../../../machines/model/errors.ts'
import type { ModelSettings } from '../../../store/catalog/actor-types.ts'
import { Secrets } from '../../../store/secrets.ts'
import { settingsIn } from '../../input/actor.ts'
import type { ActiveStep, Context } from '../actor.ts'
import { briefingSections } from '../briefing.ts'
import { messageOf } from '../classify/describe.ts'
import { textAt } from '../dialects/dialect.ts'
import { secretsOf, warn } from '../running.ts'
import { caching } from './caching.ts'
import { fitting } from './context-window.ts'
import { recordedModel } from './durable-model.ts'
import { durableTools } from './durable-tools.ts'
import { withMaskedRecords } from './masking.ts'
import { type MeterOptions, meterInCall } from './meter.ts'
import type { Model } from './sdk.ts'

export interface Setting extends Omit<ModelSettings, 'tools'>, MeterOptions {
  model: Model
  role: string
  tools: ToolSet
  readOnly: string[]
  /** Absent for a strategist. */
  step?: ActiveStep
}

const DEFAULT_MAX_TURNS = 50
const MAX_NAMED_PATH_LENGTH = 60
const CUT_SHORT = new Set(['length', 'content-filter', 'error', 'interrupted'])
const TOO_LONG = "Raise the actor's max_output_tokens, or ask for smaller edits with `plan prompt`. Then retry."
const PRINTED_CALL = /(?:"name"\s*:\s*"|<function=|<invoke name=")([\w-]+)/g
const GO_ON = 'The work was stopped after that reply. Go on, and end as you were asked to.'

/** Sees only the calls that are not replayed. It puts the news where the replay ended, and counts the turns. */
function liveCalls(news: string, onTurn: () => void): LanguageModelMiddleware {
  let place: number | undefined
  return {
    specificationVersion: 'v3',
    async transformParams({ params }) {
      if (news === '') return params
      place ??= params.prompt.length
      const prompt = params.prompt.toSpliced(place, 0, { role: 'user', content: [{ type: 'text', text: news }] })
      return { ...params, prompt }
    },
    async wrapGenerate({ doGenerate }) {
      const reply = await doGenerate()
      const reason = reply.finishReason.unified
      // Thrown inside the call, so that the reply is not recorded and a retry asks again.
      if (CUT_SHORT.has(reason)) {
        const output = reply.content.map((part) => (part.type === 'text' ? part.text : '')).join('')
        const hint = reason === 'length' ? TOO_LONG : undefined
        throw new WorkError('provider', `The model's reply was cut short (${reason})`, { output, hint })
      }
      onTurn()
      return reply
    },
  }
}

/** The briefing that the conversation began with, and the sections of it that have changed since. */
async function brief(ctx: Context, setting: Setting): Promise<{ opening: string; news: string }> {
  const { model, tools, timeout, step, ...rest } = setting
  const input = {
    ...settingsIn(rest),
    provider: model.provider,
    model: model.modelId,
    tools: Object.keys(tools),
    timeout,
  }
  const sections = await briefingSections(ctx, step)
  const first = await ctx.once('briefing', () => sections, { files: false, input })
  return { opening: first.join('\n\n'), news: sections.filter((section) => !first.includes(section)).join('\n\n') }
}

/**
 * A call's name is its checkpoint's label, so it says what the call did. A command is left out: it may hold a secret,
 * and a name that was masked would change with the environment.
 */
function withTitledCalls(ctx: Context): Context {
  const once: Context['once'] = (id, request, options) => {
    const tool = textAt(options, 'input.tool')
    const path = textAt(options, 'input.input.path', 'input.input.from')?.replaceAll(/\p{Cc}/gu, ' ') ?? ''
    const title = `${tool} ${Array.from(path).slice(-MAX_NAMED_PATH_LENGTH).join('')}`.trim()
    return ctx.once(tool ? `${title} (${id})` : id, request, options)
  }
  return { ...ctx, once }
}

function unfinished(isOutOfTurns: boolean, maxTurns: number): WorkError {
  if (!isOutOfTurns) return new WorkError('execution', 'The model called a tool that has no execute function')
  return new WorkError('execution', `The model was still calling tools after ${maxTurns} turns`, {
    hint: `Retry, and it goes on for up to ${maxTurns} more. \`plan prompt\` can narrow the work first.`,
  })
}

/** A model whose server does not parse its tool calls prints them, and then takes the work for done. */
function warnIfIdle(ctx: Context, { step, tools }: Setting, messages: ModelMessage[], reply: string): void {
  const names = Object.keys(tools)
  if (!step || names.length === 0) return
  const printed = [...reply.matchAll(PRINTED_CALL)].map(([, name = '']) => name).find((name) => names.includes(name))
  const hasCalled = messages.some(({ role }) => role === 'tool')
  if (hasCalled && !printed) return
  const what = hasCalled ? 'may be unfinished' : 'called no tool, so it changed nothing'
  const why = printed
    ? ` The model printed a call of ${printed} as text. Check that it and its server support tools.`
    : ''
  warn(ctx, `Step "${step.name}" ${what}.${why}`)
}

/**
 * One conversation of recorded calls, which a strategist takes up again for a repair. The function that it gives sends
 * a message, by default the briefing, and gives the reply.
 */
export async function converse(ctx: Context, setting: Setting): Promise<(content?: string) => Promise<string>> {
  const { role, systemPrompt, maxTurns = DEFAULT_MAX_TURNS, prices, timeout, readOnly, step } = setting
  const { contextWindow, maxOutputTokens, temperature, providerOptions } = setting
  const { opening, news } = await brief(ctx, setting)
  let turns = 0
  let isReplaying = true
  const middleware = liveCalls(news, () => {
    turns++
    isReplaying = false
  })
  const live = wrapLanguageModel({
    model: meterInCall(setting.model, ctx, { prices, timeout }, setting.stream),
    middleware: [middleware, fitting(ctx, { contextWindow, maxOutputTokens }), caching],
  })
  // A strategy's steps and a tool's input are acted on after a replay, so they keep the values that they may need.
  const secrets = step ? secretsOf(ctx) : new Secrets(process.env)
  const replies = withMaskedRecords(ctx, secrets, (key, { type }) => type === 'text' && key === 'text')
  const results = withMaskedRecords(ctx, secretsOf(ctx), () => true)
  const model = recordedModel(live, replies, 'model', () => null)
  const tools = durableTools(setting.tools, withTitledCalls(results), { readOnly })
  const messages: ModelMessage[] = []

  return async function say(content = opening): Promise<string> {
    messages.push({ role: 'user', content })
    turns = 0
    const { text, toolCalls, response } = await generateText({
      model,
      system: [role, systemPrompt].filter(Boolean).join('\n\n'),
      messages,
      tools,
      maxOutputTokens,
      temperature,
      providerOptions,
      stopWhen: () => turns >= maxTurns,
      maxRetries: 0,
      abortSignal: ctx.signal,
      onStepFinish({ content: parts }) {
        for (const part of ctx.signal.aborted ? [] : parts)
          if (part.type === 'tool-error') ctx.log(`✗ ${part.toolName}: ${messageOf(part.error)}`)
      },
    })
    if (toolCalls.some(({ providerExecuted }) => !providerExecuted)) throw unfinished(turns >= maxTurns, maxTurns)
    messages.push(...response.messages)
    // A closing reply that was replayed knows nothing of the news, which may be that this very reply was refused.
    if (isReplaying && news !== '') return say(GO_ON)
    warnIfIdle(ctx, setting, messages, text)
    return text
  }
}
