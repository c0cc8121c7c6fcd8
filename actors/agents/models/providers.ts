import {
  defaultSettingsMiddleware,
  type LanguageModelMiddleware,
  simulateStreamingMiddleware,
  wrapLanguageModel,
} from 'ai'
import { WorkError } from '../../../machines/model/errors.ts'
import type { Provider, RegisteredModel } from '../../../store/catalog/actor-types.ts'
import { settingsIn } from '../../input/actor.ts'
import type { Actor, Context } from '../actor.ts'
import { categoryOf } from '../classify/category.ts'
import { cluesOf } from '../classify/clues.ts'
import { messageOf } from '../classify/describe.ts'
import { pricesAdvice } from '../prices.ts'
import { modelActor } from './model-actor.ts'
import type { Model } from './sdk.ts'

/** Makes the model, on a `fetch` of our choice. */
type Client = (send: typeof fetch) => Model
type Connect = (id: string, actor: RegisteredModel, ctx: Context) => Promise<Client>

const OPENAI_URL = 'https://api.openai.com/v1'
const KEYS: Record<Provider, string> = { anthropic: 'ANTHROPIC_API_KEY', openai: 'OPENAI_API_KEY' }

function setting(variable: string): string | undefined {
  return process.env[variable]?.trim() || undefined
}

function keyIn(variable: string): string {
  const key = setting(variable)
  if (key !== undefined) return key
  throw new WorkError('authentication', `${variable} is not set`, { hint: `Set ${variable}, then retry.` })
}

function baseUrlIn(variable: string): string | undefined {
  const url = setting(variable)?.replace(/\/+$/, '')
  if (url === undefined || (/^https?:\/\//i.test(url) && URL.canParse(url))) return url
  throw new WorkError('provider', `${variable} is not an http:// or https:// URL`, {
    hint: `Mend or unset ${variable}, then retry.`,
  })
}

/** Left to itself, Responses makes every optional input of a tool a required one. */
const looseTools: LanguageModelMiddleware = {
  specificationVersion: 'v3',
  transformParams: async ({ params }) => ({
    ...params,
    tools: params.tools?.map((tool) => ({ ...tool, strict: false })),
  }),
}

const CONNECT: Record<Provider, Connect> = {
  async anthropic(id) {
    // Anthropic's own client takes the URL without its /v1, and the AI SDK with it.
    const origin = baseUrlIn('ANTHROPIC_BASE_URL')?.replace(/\/v1$/, '') ?? 'https://api.anthropic.com'
    const apiKey = keyIn(KEYS.anthropic)
    const { createAnthropic } = await import('@ai-sdk/anthropic')
    return (fetch) => createAnthropic({ baseURL: `${origin}/v1`, apiKey, fetch })(id)
  },
  async openai(id, actor, ctx) {
    const baseURL = baseUrlIn('OPENAI_BASE_URL') ?? OPENAI_URL
    const isOpenAi = /(^|\.)api\.openai\.com$/.test(new URL(baseURL).hostname)
    // A server of one's own often wants no key.
    const apiKey = isOpenAi ? keyIn(KEYS.openai) : setting(KEYS.openai)
    const { api = isOpenAi ? 'responses' : 'chat' } = actor
    if (api === 'chat' && !isOpenAi) {
      const { createOpenAICompatible } = await import('@ai-sdk/openai-compatible')
      return (fetch) => createOpenAICompatible({ name: 'openai', baseURL, apiKey, fetch, includeUsage: true })(id)
    }
    const { createOpenAI } = await import('@ai-sdk/openai')
    // A stored response expires, and a recorded reply may be replayed after that. So each request holds everything.
    const providerOptions = { openai: { store: false, promptCacheKey: ctx.idempotencyKey } }
    const middleware = [defaultSettingsMiddleware({ settings: { providerOptions } }), looseTools]
    return (fetch) =>
      wrapLanguageModel({ model: createOpenAI({ baseURL, apiKey: apiKey ?? '', fetch })[api](id), middleware })
  },
}

class NotStreamed extends Error {
  readonly response: Response

  constructor(response: Response) {
    super('The server answered a request for a stream with a whole reply')
    this.response = response
  }
}

async function fetchStream(...request: Parameters<typeof fetch>): Promise<Response> {
  const response = await fetch(...request)
  if (response.ok && response.headers.get('content-type')?.startsWith('application/json'))
    throw new NotStreamed(response)
  return response
}

function naming(variable: string, error: unknown): unknown {
  if (categoryOf(cluesOf(error)) !== 'authentication') return error
  const problem = setting(variable) ? `The key in ${variable} was refused` : `${variable} is not set`
  return new WorkError('authentication', `${problem}: ${messageOf(error)}`, {
    hint: `Set ${variable} to a key that may use this model, then retry.`,
  })
}

function modelOf(client: Client, variable: string): Model {
  const refuse = (error: unknown): Promise<never> => Promise.reject(naming(variable, error))
  return wrapLanguageModel({
    model: client(fetch),
    middleware: {
      specificationVersion: 'v3',
      wrapGenerate: ({ doGenerate }) => doGenerate().then(undefined, refuse),
      wrapStream: ({ params }) =>
        client(fetchStream)
          .doStream(params)
          .then(undefined, (error: unknown) => {
            if (!(error instanceof NotStreamed)) return refuse(error)
            // Some gateways ignore `stream`. Their reply is paid for, so it is read and not asked for again.
            const model = client(async () => error.response)
            return wrapLanguageModel({ model, middleware: simulateStreamingMiddleware() }).doStream(params)
          }),
    },
  })
}

/** A model by its name. The environment is read as each step starts, so a retry takes a mended key. */
export function providerActor(actor: RegisteredModel): Actor {
  const [provider, ...id] = actor.model.split('/') as [Provider, ...string[]]
  const model = async (ctx: Context): Promise<Model> =>
    modelOf(await CONNECT[provider](id.join('/'), actor, ctx), KEYS[provider])
  const { timeoutMs: timeout, stream = true } = actor
  return {
    ...modelActor({ ...settingsIn(actor), model, timeout, stream }),
    unpriced: actor.prices ? undefined : pricesAdvice(actor),
  }
}
