import { WorkError } from '../../../machines/model/errors.ts'
import type { Provider, RegisteredModel } from '../../../store/catalog/actor-types.ts'
import type { Actor } from '../actor.ts'
import { pricesAdvice } from '../prices.ts'
import type { Model } from './meter.ts'
import { modelActor } from './model-actor.ts'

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

const CONNECT: Record<Provider, (id: string) => Promise<Model>> = {
  async anthropic(id) {
    // Anthropic's own client takes the URL without its /v1, and the AI SDK with it.
    const origin = baseUrlIn('ANTHROPIC_BASE_URL')?.replace(/\/v1$/, '') ?? 'https://api.anthropic.com'
    const apiKey = keyIn('ANTHROPIC_API_KEY')
    return (await import('@ai-sdk/anthropic')).createAnthropic({ baseURL: `${origin}/v1`, apiKey })(id)
  },
  async openai(id) {
    const url = baseUrlIn('OPENAI_BASE_URL')
    // A server of one's own often wants no key.
    const apiKey = url === undefined ? keyIn('OPENAI_API_KEY') : setting('OPENAI_API_KEY')
    const { createOpenAICompatible } = await import('@ai-sdk/openai-compatible')
    return createOpenAICompatible({ name: 'openai', baseURL: url ?? 'https://api.openai.com/v1', apiKey })(id)
  },
}

/** A model by its name. The environment is read as each step starts, so a retry takes a mended key. */
export function providerActor(actor: RegisteredModel): Actor {
  const { systemPrompt, tools, maxTurns, prices, timeoutMs: timeout } = actor
  const [provider, ...id] = actor.model.split('/')
  const model = (): Promise<Model> => CONNECT[provider as Provider](id.join('/'))
  return {
    ...modelActor({ model, systemPrompt, tools, maxTurns, prices, timeout }),
    unpriced: prices ? undefined : pricesAdvice(actor),
  }
}
