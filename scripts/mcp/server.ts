import { createRequire } from 'node:module'
import type { Readable, Writable } from 'node:stream'
import { type CallToolResult, McpServer, type ServerContext } from '@modelcontextprotocol/server'
import { StdioServerTransport, serveStdio } from '@modelcontextprotocol/server/stdio'
import { z } from 'zod'
import { PlanchartError, type Runtime } from '../../index.ts'
import { withSnakeKeys } from '../cli/envelope.ts'
import { Desk } from './desk.ts'
import { apply, moving } from './moving.ts'
import { reading } from './reading.ts'
import { starting } from './starting.ts'
import { DEFAULT_WAIT_SECONDS, type Tool } from './tool.ts'

export interface McpOptions {
  /** Offer the tool `apply`. Without this, nothing that the agent asks for is applied, whatever a profile allows. */
  allowApply?: boolean
  /** Default: this process's. */
  stdin?: Readable
  stdout?: Writable
  signal?: AbortSignal
}

const INSTRUCTIONS = `Planchart keeps work on a project in a sandbox, with checkpoints, until it is applied.
To work by yourself: open_sandbox, edit the files under its sandbox_path, checkpoint, validate, and rollback a wrong turn.
To run an action: start_plan. If an answer has at_work: true, call wait. Follow each answer's "next".
Only the user can approve a step.`

const optionsSchema = z.strictObject({
  allowApply: z.boolean().optional(),
  stdin: z.unknown().optional(),
  stdout: z.unknown().optional(),
  signal: z.instanceof(AbortSignal).optional(),
})

async function answer(desk: Desk, tool: Tool, input: object, { mcpReq }: ServerContext): Promise<CallToolResult> {
  const { wait_seconds: seconds = DEFAULT_WAIT_SECONDS } = input as { wait_seconds?: number }
  const progressToken = mcpReq._meta?.progressToken
  const onProgress = (progress: number): void => {
    if (progressToken === undefined) return
    // A client that has gone is noticed by the transport.
    mcpReq.notify({ method: 'notifications/progress', params: { progressToken, progress } }).catch(() => {})
  }
  const result = await tool.run(input as never, { desk, patience: { seconds, signal: mcpReq.signal, onProgress } })
  const structuredContent = withSnakeKeys(result) as Record<string, unknown>
  return { content: [{ type: 'text', text: JSON.stringify(structuredContent) }], structuredContent }
}

function serverFor(desk: Desk): McpServer {
  const { version } = createRequire(import.meta.url)('planchart/package.json') as { version: string }
  const server = new McpServer({ name: 'planchart', version }, { instructions: INSTRUCTIONS })
  for (const tool of [...starting, ...reading, ...moving, ...(desk.allowApply ? [apply] : [])]) {
    const { name, description, annotations, input: inputSchema } = tool
    // The SDK answers a throw as the tool's error, which the model then reads.
    server.registerTool(name, { description, annotations, inputSchema }, (input, context) =>
      answer(desk, tool, input, context),
    )
  }
  return server
}

/**
 * Lets an agent work with plans, by the Model Context Protocol. It resolves when the client has gone, or on the signal.
 * Plans that are then at work go on until the runtime is closed.
 *
 * @example await serveMcp(runtime, { allowApply: false }).finally(() => runtime.close())
 */
export async function serveMcp(runtime: Runtime, options: McpOptions = {}): Promise<void> {
  const [problem] = optionsSchema.safeParse(options).error?.issues ?? []
  if (problem)
    throw new PlanchartError('INVALID_INPUT', `${['options', ...problem.path].join('.')}: ${problem.message}`)
  const { allowApply = false, stdin = process.stdin, stdout = process.stdout, signal } = options
  const desk = new Desk(runtime, allowApply)
  const transport = new StdioServerTransport(stdin, stdout)
  const connection = serveStdio(() => serverFor(desk), { transport })
  await new Promise<void>((resolve) => {
    const { onclose } = transport
    transport.onclose = () => {
      onclose?.()
      resolve()
    }
    if (signal?.aborted) resolve()
    signal?.addEventListener('abort', () => resolve(), { once: true })
  })
  await connection.close()
}
