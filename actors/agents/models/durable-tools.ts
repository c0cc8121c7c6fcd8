import type { Tool, ToolExecutionOptions } from 'ai'
import { z } from 'zod'
import type { Json } from '../../../machines/model/json.ts'
import { parse } from '../../input/check.ts'
import type { Context, StepContext } from '../actor.ts'
import { get, isObject } from '../classify/clues.ts'
import { messageOf } from '../classify/describe.ts'
import { decode, encode } from './encoding.ts'
import { liveStream } from './live.ts'
import { failIfRefused, throwIfRefused } from './refusals.ts'
import type { AnyTools } from './sdk.ts'

export interface DurableToolsOptions<Tools extends AnyTools = AnyTools> {
  /** The tools that write no file. They may overlap each other, and git is not run for them. */
  readOnly?: readonly (keyof Tools & string)[]
}

type ToolContext = Context & Partial<Pick<StepContext, 'approval'>>

interface ToolCall {
  name: string
  tool: Tool
  input: unknown
  options: ToolExecutionOptions
  writes: boolean
  onOutput?: (output: unknown) => void
}

/** The SDK starts all the calls of a reply at once. They keep the model's order, so a replay ends with the same files. */
class Turns {
  #lastWriter: Promise<unknown> = Promise.resolve()
  #all: Promise<unknown> = Promise.resolve()

  take<Value>(writes: boolean, work: () => Promise<Value>): Promise<Value> {
    const result = (writes ? this.#all : this.#lastWriter).then(work)
    this.#all = Promise.allSettled([this.#all, result]).then(() => {})
    if (writes) this.#lastWriter = this.#all
    return result
  }
}

function detailsOf({ name, input }: ToolCall): Json | undefined {
  return encode({ tool: name, input }, `The input of the tool ${name}`)
}

async function askIfNeeded(ctx: ToolContext, call: ToolCall): Promise<void> {
  const { name, tool, input, options } = call
  const { needsApproval } = tool
  if (!needsApproval || !ctx.approval) return
  if (typeof needsApproval === 'function') {
    // It may look at files, which a replay finds as later calls left them.
    const judge = async (): Promise<boolean> => Boolean(await needsApproval.call(tool, input, options))
    if (!(await ctx.once(`${options.toolCallId} needs approval`, judge, { files: false }))) return
  }
  const { approved, reason } = await ctx.approval(`${name} ${options.toolCallId}`, detailsOf(call))
  if (!approved) throw new Error(`The user rejected this call${reason ? `: ${reason}` : '.'}`)
}

/** The result of a tool that streams is its last output. */
async function run(ctx: Context, { tool, input, options, onOutput }: ToolCall): Promise<unknown> {
  const abortSignal = options.abortSignal ? AbortSignal.any([ctx.signal, options.abortSignal]) : ctx.signal
  try {
    const result: unknown = tool.execute?.(input, { ...options, abortSignal })
    if (!isObject(result) || !(Symbol.asyncIterator in result)) return await result
    let last: unknown
    for await (last of result as AsyncIterable<unknown>) onOutput?.(last)
    return last
  } catch (error) {
    // Such as a command that `ctx.exec` refuses. It is the tool's own failure, to record and to tell the model of.
    throw get(error, 'name') === 'PlanchartError' ? new Error(messageOf(error), { cause: error }) : error
  }
}

async function perform(ctx: ToolContext, call: ToolCall): Promise<unknown> {
  const { name, options, writes } = call
  throwIfRefused(ctx)
  try {
    await askIfNeeded(ctx, call)
    const record = async (): Promise<Json | undefined> => encode(await run(ctx, call), `The result of the tool ${name}`)
    return decode(await ctx.once(options.toolCallId, record, { files: writes, input: detailsOf(call) }))
  } catch (error) {
    failIfRefused(ctx, error)
    throw error
  }
}

/**
 * Makes each call of these tools a recorded call, named by its tool-call id, with a checkpoint of the files that it
 * changed. A tool's `needsApproval` becomes a `ctx.approval`.
 *
 * @example durableTools({ read, write, deploy }, ctx, { readOnly: ['read'] })
 */
export function durableTools<Tools extends AnyTools>(
  tools: Tools,
  ctx: ToolContext,
  options: DurableToolsOptions<Tools> = {},
): Tools {
  const schema = z.strictObject({ readOnly: z.array(z.enum(Object.keys(tools))).default([]) })
  const { readOnly } = parse(schema, options, 'options')
  const turns = new Turns()

  function wrap(name: string, tool: Tool): Tool {
    if (!tool.execute) return tool
    const writes = !readOnly.includes(name)
    const execute = (
      input: unknown,
      options: ToolExecutionOptions,
      onOutput?: ToolCall['onOutput'],
    ): Promise<unknown> => turns.take(writes, () => perform(ctx, { name, tool, input, options, writes, onOutput }))
    const stream = (input: unknown, options: ToolExecutionOptions): AsyncIterable<unknown> =>
      liveStream(async (send) => {
        let isLive = false
        const result = await execute(input, options, (output) => {
          isLive = true
          send(decode(encode(output, `An output of the tool ${name}`)))
        })
        if (!isLive) send(result)
      })
    // The SDK has to be told at once whether a tool streams, and in a replay the tool is never called.
    const streams = Reflect.get(tool.execute, Symbol.toStringTag) === 'AsyncGeneratorFunction'
    return { ...tool, ...(ctx.approval && { needsApproval: false }), execute: streams ? stream : execute } as Tool
  }
  return Object.fromEntries(Object.entries(tools).map(([name, tool]) => [name, wrap(name, tool as Tool)])) as Tools
}
