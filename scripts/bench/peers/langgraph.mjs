import assert from 'node:assert/strict'
import { randomUUID } from 'node:crypto'
import { join } from 'node:path'
import { Annotation, DeltaChannel, END, START, StateGraph } from '@langchain/langgraph'
import { SqliteSaver } from '@langchain/langgraph-checkpoint-sqlite'
import Database from 'better-sqlite3'

const FULL = 2

/** Where outputs gather. Steps that give none need no such channel. */
const OUTPUTS = {
  reducer: () => Annotation({ reducer: (all, one) => [...all, one], default: () => [] }),
  delta: () => new DeltaChannel((all, writes) => [...all, ...writes], { initialValueFactory: () => [] }),
}

export async function open({ folder, step, variant }) {
  const database = new Database(join(folder, 'langgraph.db'))
  database.pragma('journal_mode = WAL')
  database.pragma('synchronous = FULL')
  const checkpointer = new SqliteSaver(database)
  const State = Annotation.Root({ index: Annotation(), ...(variant && { outputs: OUTPUTS[variant]() }) })

  function work({ index }) {
    const output = step(index)
    return variant ? { index: index + 1, outputs: output } : { index: index + 1 }
  }

  return {
    async define(steps) {
      const graph = new StateGraph(State)
        .addNode('work', work)
        .addEdge(START, 'work')
        .addConditionalEdges('work', ({ index }) => (index < steps ? 'work' : END))
        .compile({ checkpointer })
      return async () => {
        const config = { configurable: { thread_id: randomUUID() }, durability: 'sync', recursionLimit: steps + 1 }
        const { index, outputs } = await graph.invoke({ index: 0 }, config)
        assert.equal(index, steps)
        if (variant) assert.equal(outputs.length, steps)
      }
    },
    async close() {
      assert.equal(database.pragma('synchronous', { simple: true }), FULL)
      database.close()
    },
  }
}
