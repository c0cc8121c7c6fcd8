import { once } from 'node:events'
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http'
import type { AddressInfo } from 'node:net'
import { text as readText } from 'node:stream/consumers'
import { setTimeout as sleep } from 'node:timers/promises'
import { type Call, ERRORS, WIRES } from './wires.ts'

/** What the model does in one reply. `status` and `hang` hold for every later request too. */
export type Move =
  | { say: string }
  | { write: string }
  | { run: string }
  | { delegate: string }
  | { atOnce: Move[] }
  /** Any tool, chosen with the request in view. */
  | { use: (request: string) => Call }
  | { status: 401 | 429 | 500 }
  | { hang: true }

type Tool = { name?: string; type: string; tools?: Tool[]; functionDeclarations?: Tool[] }

const namesIn = (tools: Tool[] = []): string[] =>
  tools.flatMap((tool) => {
    const group = tool.functionDeclarations ?? tool.tools
    return group ? namesIn(group) : (tool.name ?? tool.type)
  })

/** Each program has names of its own for the same tools. */
function callFor(move: Move, tools: string[], cwd: string): Call | undefined {
  const pick = (calls: Record<string, unknown>): Call => {
    const name = Object.keys(calls).find((each) => tools.includes(each)) ?? 'run_shell_command'
    return { name, input: calls[name] }
  }
  if ('write' in move) {
    const [path, content] = [move.write.startsWith('/') ? move.write : `${cwd}/${move.write}`, 'written\n']
    const patch = `*** Begin Patch\n*** Add File: ${move.write}\n+${content}*** End Patch\n`
    return pick({
      Write: { file_path: path, content },
      write_file: { file_path: move.write, content },
      write: { filePath: move.write, content },
      exec: `text(await tools.apply_patch(${JSON.stringify(patch)}))`,
    })
  }
  if ('run' in move) {
    const { run: command } = move
    return pick({
      Bash: { command },
      bash: { command, description: 'Runs it' },
      exec: `text(await tools.exec_command(${JSON.stringify({ cmd: command, yield_time_ms: 30_000 })}))`,
      run_shell_command: { command },
    })
  }
  if (!('delegate' in move)) return undefined
  const task = { description: 'Helps', prompt: move.delegate, subagent_type: 'general-purpose' }
  return { name: 'Agent', input: { ...task, run_in_background: false } }
}

/** A scripted model behind the APIs of Anthropic, OpenAI and Gemini. Each reply counts 1,000 tokens in and 50 out. */
export class ModelServer {
  /** The steps that it plans, by their prompts. */
  steps = ['Do the work']
  /** The body of each request that got a move. */
  readonly requests: string[] = []
  /** How long it takes over a reply. */
  delayMs = 0
  isHanging = false
  #moves: Move[] = []
  #count = 0
  readonly #server = createServer((request, response) => void this.#answer(request, response))

  async listen() {
    await once(this.#server.listen(0, '127.0.0.1'), 'listening')
    return `http://127.0.0.1:${(this.#server.address() as AddressInfo).port}`
  }

  close() {
    this.#server.close()
    this.#server.closeAllConnections()
  }

  /** Replaces the script. Past its end, the model says "Done". */
  will(...moves: Move[]) {
    this.#moves = moves
    this.isHanging = false
  }

  get lastRequest() {
    return this.requests.at(-1) ?? ''
  }

  #next(raw: string, tools: string[]): Move {
    // Requests on the side: for a title, or for Gemini's choice of a model.
    if (raw.includes('generate a very short title')) return { say: '{"title":"Work"}' }
    if (tools.length === 0) return { say: '{"complexity_reasoning":"none","complexity_score":10}' }
    if (raw.includes('You plan a piece of work')) {
      return {
        say: JSON.stringify({ steps: this.steps.map((prompt, index) => ({ name: `step ${index + 1}`, prompt })) }),
      }
    }
    this.requests.push(raw)
    const [move = { say: 'Done' }] = this.#moves
    if (!('status' in move || 'hang' in move)) this.#moves.shift()
    return move
  }

  async #answer(request: IncomingMessage, response: ServerResponse) {
    const raw = await readText(request).catch(() => '')
    const json = (status: number, body: unknown) =>
      response.writeHead(status, { 'content-type': 'application/json' }).end(JSON.stringify(body))
    const api = (['messages', 'responses', 'generatecontent'] as const).find((name) =>
      new RegExp(`${name}(\\?|$)`, 'i').test(request.url ?? ''),
    )
    if (!api || !raw) return json(404, {})
    const body = JSON.parse(raw)
    const tools = namesIn([...(body.tools ?? []), ...(body.input ?? []).flatMap((item: Tool) => item.tools ?? [])])
    const move = this.#next(raw, tools)
    await sleep(this.delayMs)
    if ('hang' in move) return void (this.isHanging = true)
    if ('status' in move)
      return json(api === 'generatecontent' && move.status === 401 ? 400 : move.status, ERRORS[api][move.status])

    const cwd = [...raw.matchAll(/orking directory: (\/[^\s\\]+)/g)].at(-1)?.[1] ?? '.'
    const moves = 'atOnce' in move ? move.atOnce : [move]
    const calls = moves.flatMap((each) => ('use' in each ? each.use(raw) : callFor(each, tools, cwd)) ?? [])
    const { whole, events } = WIRES[api](
      { id: `${++this.#count}`, text: 'say' in move ? move.say : 'On it.', calls },
      body.model,
    )
    if (!body.stream && !request.url?.includes('alt=sse')) return json(200, whole)
    const frames = events.map(
      (event) => `${'type' in event ? `event: ${String(event.type)}\n` : ''}data: ${JSON.stringify(event)}\n\n`,
    )
    return response.writeHead(200, { 'content-type': 'text/event-stream' }).end(frames.join(''))
  }
}
