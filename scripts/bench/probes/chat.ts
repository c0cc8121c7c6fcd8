import assert from 'node:assert/strict'
import type { Actor, Runtime } from 'planchart'
import { median } from '../findings.ts'
import { timeMs } from './timing.ts'

/** A data folder that holds one chat. */
export interface Chat {
  dataDir: string
  turns: number
}

export interface ChatReading {
  /** It also opens the store, and reads the chat's journal. */
  firstMs: number
  typicalMs: number
}

const WARM_UPS = 10
const TIMED = 50

/** Like the built-in agents, it looks up what came before, and then makes its call. */
const talker: Actor = {
  async execute({ index }, ctx) {
    const before = ctx.steps()[index - 1]
    assert.equal(before && (await ctx.outputOf(before.name)), before && `Reply ${index - 1}`)
    return ctx.once('model', () => `Reply ${index}`)
  },
}

async function open(dataDir: string): Promise<Runtime> {
  const { createRuntime } = await import('planchart')
  return createRuntime({ dataDir, actors: { talker } })
}

/** What a host does for each message. */
async function takeTurn(runtime: Runtime, index: number): Promise<void> {
  const chat = await runtime.plans.use('chat', { key: 'the chat' })
  const { state, lastCompletedStep } = await chat.prompt(`Message ${index}`, { run: true })
  assert.deepEqual([state, lastCompletedStep], ['complete', index])
}

export async function fillChat({ dataDir, turns }: Chat): Promise<null> {
  const runtime = await open(dataDir)
  await runtime.actions.create({ name: 'chat', description: 'Talk', executionActor: 'talker' })
  for (let index = 0; index < turns; index++) await takeTurn(runtime, index)
  await runtime.close()
  return null
}

/** The chats take turns in one process, so that they meet the same disk and the same compiled code. */
export async function goOnChatting(chats: Chat[]): Promise<ChatReading[]> {
  const opened = await Promise.all(
    chats.map(async ({ dataDir, turns }) => ({ runtime: await open(dataDir), turns, timesMs: [] as number[] })),
  )
  for (let round = 0; round < WARM_UPS + TIMED; round++) {
    for (const { runtime, turns, timesMs } of opened) timesMs.push(await timeMs(() => takeTurn(runtime, turns + round)))
  }
  await Promise.all(opened.map(({ runtime }) => runtime.close()))
  return opened.map(({ timesMs }) => ({ firstMs: Number(timesMs[0]), typicalMs: median(timesMs.slice(WARM_UPS)) }))
}
