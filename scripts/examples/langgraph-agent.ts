/**
 * Makes a LangGraph agent durable with `ctx.once` alone. The graph has no checkpointer: after a failure or a wait it
 * runs again from its start, and each node that has run gives what it gave before. No key is needed.
 */

import { appendFile, mkdtemp, readFile, rm } from 'node:fs/promises'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import {
  AIMessage,
  type BaseMessage,
  mapChatMessagesToStoredMessages,
  mapStoredMessagesToChatMessages,
} from '@langchain/core/messages'
import { tool } from '@langchain/core/tools'
import { MessagesAnnotation, START, StateGraph } from '@langchain/langgraph'
import { ToolNode, toolsCondition } from '@langchain/langgraph/prebuilt'
import { createRuntime, type StepContext } from 'planchart'
import { z } from 'zod'

type State = { messages: BaseMessage[] }
type Node = (state: State) => Promise<State>

/** All that it takes. Messages are instances of classes, so they are recorded in LangChain's own stored form. */
function durable(ctx: StepContext<unknown>, name: string, node: Node, files: boolean): Node {
  return async (state) => {
    const record = async () => mapChatMessagesToStoredMessages((await node(state)).messages)
    return { messages: mapStoredMessagesToChatMessages(await ctx.once(name, record, { files })) }
  }
}

const calling = (id: string, line: string) =>
  new AIMessage({ content: '', tool_calls: [{ id, name: 'note', args: { line } }] })
const failing = (status: number, message: string) => Object.assign(new Error(message), { status })
const script = [
  calling('1', 'Search is faster.'),
  failing(529, 'Overloaded'),
  calling('2', 'Exports are smaller.'),
  failing(401, 'The key has been revoked'),
  new AIMessage('I wrote two notes.'),
]
const counts = { answers: 0, notes: 0 }

/** Stands in for `model.invoke(messages)`. */
async function ask(): Promise<State> {
  const reply = script.shift() ?? failing(400, 'The script has ended')
  if (reply instanceof Error) throw reply
  counts.answers++
  return { messages: [reply] }
}

function toolsIn(folder: string): Node {
  const note = tool(
    ({ line }) => appendFile(join(folder, 'NOTES.md'), `${line}\n`).then(() => `That is note ${++counts.notes}`),
    { name: 'note', description: 'Add a line to the notes', schema: z.object({ line: z.string() }) },
  )
  return (state) => new ToolNode([note]).invoke(state)
}

const root = await mkdtemp(join(tmpdir(), 'planchart-langgraph-'))
const site = await mkdtemp(join(root, 'site-'))
const runtime = await createRuntime({ dataDir: join(root, 'data') })
try {
  const release = await runtime.define({
    name: 'release',
    retry: { initialDelay: '10ms' },
    async run(ctx) {
      const graph = new StateGraph(MessagesAnnotation)
        .addNode('model', durable(ctx, 'model', ask, false))
        .addNode('tools', durable(ctx, 'tools', toolsIn(ctx.cwd), true))
        .addEdge(START, 'model')
        .addConditionalEdges('model', toolsCondition)
        .addEdge('tools', 'model')
        .compile()
      const { messages } = await graph.invoke({ messages: ['Write the notes'] }, { signal: ctx.signal })
      const said = messages.map(({ text }) => text).filter(Boolean)
      return { said, ...(await ctx.approval('publish', said)) }
    },
  })
  const plan = await release.start({ project: site, through: 'apply' })

  // It rides out an overloaded server and writes both notes, and then the key is revoked.
  console.log(`stopped: ${(await plan.wait()).errorDetails?.errorCategory}`)
  // The graph is replayed for the retry, and once more after the approval.
  console.log(`waiting: ${(await plan.retry({ through: 'apply' })).waitingFor?.reason}`)
  await plan.approve()
  console.log((await plan.result()).said.join(' / '))
  console.log(`${counts.answers} answers, ${counts.notes} notes`)
  console.log(await readFile(join(site, 'NOTES.md'), 'utf8'))
} finally {
  await runtime.close()
  await rm(root, { recursive: true, force: true })
}
