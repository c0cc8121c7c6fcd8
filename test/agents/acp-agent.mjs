// An agent of the Agent Client Protocol that plays the turns in $HOME/turns.json, and notes the requests that it gets.
import { execSync } from 'node:child_process'
import { appendFileSync, existsSync, readFileSync, writeFileSync } from 'node:fs'
import { createInterface } from 'node:readline'

const { HOME, NOTES, AGENT_CAN = '{"loadSession":true}', AGENT_NEEDS_KEY } = process.env
const send = (message) => process.stdout.write(`${JSON.stringify({ jsonrpc: '2.0', ...message })}\n`)
const answers = new Map()
let sessionId
let isSignedIn = !AGENT_NEEDS_KEY
let cancel
const cancelled = new Promise((resolve) => {
  cancel = resolve
})

const update = (sessionUpdate, fields) =>
  send({ method: 'session/update', params: { sessionId, update: { sessionUpdate, ...fields } } })
const say = (text, messageId) => update('agent_message_chunk', { content: { type: 'text', text }, messageId })

function askLeave(toolCallId) {
  const options = ['allow_always', 'reject_once', 'allow_once'].map((kind) => ({ kind, name: kind, optionId: kind }))
  send({
    id: toolCallId,
    method: 'session/request_permission',
    params: { sessionId, toolCall: { toolCallId }, options },
  })
  return new Promise((resolve) => answers.set(toolCallId, resolve))
}

async function useTool({ run, write, tool, unasked, overlapping }) {
  const toolCallId = `call-${Math.random()}`
  const call = run
    ? { kind: 'execute', rawInput: { command: run } }
    : write
      ? { kind: 'edit', content: [{ type: 'diff', path: write, newText: '' }] }
      : tool
  update('tool_call', { toolCallId, title: 'A tool', status: unasked ? 'in_progress' : 'pending', ...call })
  const { optionId } = unasked ? { optionId: 'allow_once' } : (await askLeave(toolCallId)).outcome
  if (optionId === 'allow_once' && write) writeFileSync(write, 'written\n')
  if (overlapping) await useTool(overlapping)
  if (optionId === 'allow_once' && run) execSync(run)
  update('tool_call_update', { toolCallId, status: optionId === 'allow_once' ? 'completed' : 'failed', content: [] })
  return optionId
}

/** Its cost is the session's total, over all of its processes. */
function spend(cost) {
  const file = `${HOME}/${sessionId}`
  const amount = Number(readFileSync(file, 'utf8')) + cost
  writeFileSync(file, String(amount))
  update('usage_update', { used: 1, size: 9, cost: { amount, currency: 'USD' } })
}

async function prompt() {
  const [moves = [{ say: 'Done' }], ...later] = JSON.parse(readFileSync(`${HOME}/turns.json`, 'utf8'))
  writeFileSync(`${HOME}/turns.json`, JSON.stringify(later))
  for (const move of moves) {
    if (move.error) throw move.error
    if (move.stopReason) return move
    if (move.exit) await new Promise(() => process.stderr.write('It broke\n', () => process.exit(move.exit)))
    if (move.say) say(move.say, move.messageId)
    else if (move.update) update(move.update.sessionUpdate, move.update)
    else if (move.cost) spend(move.cost)
    else if (move.hang || !(await useTool(move))) {
      await cancelled
      if (move.hang) spend(0.5)
      return { stopReason: 'cancelled' }
    }
  }
  return { stopReason: 'end_turn' }
}

function open(id) {
  if (!isSignedIn) throw { code: -32_000, message: 'Authentication required' }
  if (id && !existsSync(`${HOME}/${id}`)) throw { code: -32_002, message: 'No such session' }
  sessionId = id ?? `session-${process.pid}`
  if (id) say('Replayed history')
  else writeFileSync(`${HOME}/${sessionId}`, '0')
  return { sessionId }
}

const METHODS = {
  initialize: () => ({
    protocolVersion: 1,
    agentCapabilities: JSON.parse(AGENT_CAN),
    authMethods: [{ id: AGENT_NEEDS_KEY ?? 'browser', name: 'Sign in' }],
  }),
  authenticate() {
    isSignedIn = true
    return {}
  },
  'session/new': () => open(),
  'session/load': (params) => open(params.sessionId),
  'session/set_mode': () => ({}),
  'session/prompt': prompt,
}

async function take(line) {
  const { id, method, params, result } = JSON.parse(line)
  if (!method) return answers.get(id)(result)
  appendFileSync(NOTES, `${JSON.stringify({ method, ...params })}\n`)
  if (method === 'session/cancel') return cancel()
  try {
    send({ id, result: await METHODS[method](params) })
  } catch (error) {
    send({ id, error })
  }
}

createInterface({ input: process.stdin }).on('line', (line) => void take(line))
