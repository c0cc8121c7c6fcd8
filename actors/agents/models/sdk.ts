import type { Tool, wrapLanguageModel } from 'ai'

/** What a provider of the AI SDK 6 makes, such as `anthropic('claude-sonnet-5-5')`. */
export type Model = ReturnType<typeof wrapLanguageModel>
export type Request = Parameters<Model['doGenerate']>[0]
export type Prompt = Request['prompt']
export type Reply = Awaited<ReturnType<Model['doGenerate']>>
export type Streamed = Awaited<ReturnType<Model['doStream']>>
export type Part = Streamed['stream'] extends ReadableStream<infer Item> ? Item : never

/**
 * What a provider of the AI SDK 7 makes. The host has its own copy of that package, so only the outline is known here.
 * The two versions agree on all that our middleware reads, and it passes the rest on untouched.
 */
export interface ModelV4 {
  readonly specificationVersion: 'v4'
  readonly provider: string
  readonly modelId: string
  readonly supportedUrls: Model['supportedUrls']
  doGenerate(options: never): PromiseLike<unknown>
  doStream(options: never): PromiseLike<unknown>
}

export type AnyModel = Model | ModelV4

/** A model without the members that its class adds. */
export type Wrapped<Inner extends ModelV4> = Pick<Inner, keyof ModelV4>

/** Tools of either version. */
export type AnyTools = Record<string, Tool | { inputSchema: unknown }>

/** Our copy of the SDK labels what it wraps as its own version, and the host's copy would then convert its prompts. */
export function keepingVersion(model: AnyModel, wrap: (model: Model) => Model): AnyModel {
  const wrapped = wrap(model as Model)
  return model.specificationVersion === 'v4' ? { ...wrapped, specificationVersion: 'v4' } : wrapped
}

/** For our own loop, which runs on version 6. In version 7 a description may be a function. */
export function asOwnTools(tools: AnyTools = {}): Record<string, Tool> {
  const entries = Object.entries(tools).map(([name, tool]) => {
    const { description } = tool as { description?: unknown }
    return [name, typeof description === 'function' ? { ...tool, description: description({ context: {} }) } : tool]
  })
  return Object.fromEntries(entries)
}
