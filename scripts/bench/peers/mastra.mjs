import assert from 'node:assert/strict'
import { randomUUID } from 'node:crypto'
import { join } from 'node:path'
import { Mastra } from '@mastra/core/mastra'
import { createStep, createWorkflow } from '@mastra/core/workflows'
import { LibSQLStore } from '@mastra/libsql'
import { z } from 'zod'

const FULL = 2
const POOLED_CONNECTIONS = 20
const Position = z.object({ index: z.number() })
const schemas = { inputSchema: Position, outputSchema: Position }

export async function open({ folder, step, variant }) {
  const storage = new LibSQLStore({ id: 'bench', url: `file:${join(folder, 'mastra.db')}` })
  const mastra = new Mastra({ storage, logger: false })
  await storage.init()

  // A pragma holds for one connection, and statements that are sent together each borrow their own.
  const onEveryConnection = (sql) =>
    Promise.all(Array.from({ length: POOLED_CONNECTIONS }, () => storage.client.execute(sql)))
  await onEveryConnection('PRAGMA synchronous = FULL')

  const work = createStep({
    id: 'work',
    ...schemas,
    async execute({ inputData: { index } }) {
      step(index)
      return { index: index + 1 }
    },
  })

  return {
    async define(steps) {
      const options = { validateInputs: false, emitStepEvents: false, storageVersion: Number(variant) }
      // One step in a loop keeps the stored snapshot small, where a chain of steps would make it grow.
      const workflow = createWorkflow({ id: randomUUID(), ...schemas, options })
        .dountil(work, async ({ inputData }) => inputData.index === steps)
        .commit()
      mastra.addWorkflow(workflow)
      return async () => {
        const run = await workflow.createRun()
        const { status, result, error } = await run.start({ inputData: { index: 0 } })
        assert.deepEqual([status, result, error], ['success', { index: steps }, undefined])
      }
    },
    async close() {
      for (const { rows } of await onEveryConnection('PRAGMA synchronous')) assert.equal(rows[0].synchronous, FULL)
      storage.client.close()
    },
  }
}
