import assert from 'node:assert/strict'
import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import type { Actor, PlanHandle, Runtime } from 'planchart'
import { edit, type RepositoryJob } from './git.ts'
import { afterWarmUp, REPEATS, timeMs, typicalMs } from './timing.ts'

interface SandboxJob extends RepositoryJob {
  dataDir: string
}

/** A checkpoint is timed between two steps, so there is one step more than there are repeats. */
const STEPS = Array.from({ length: REPEATS + 1 }, (_, index) => ({ name: `edit-${index}` }))

async function open(dataDir: string, editor: Actor): Promise<Runtime> {
  const { createRuntime } = await import('planchart')
  return createRuntime({ dataDir, actors: { editor } })
}

/** Runs all the steps from the start. Gives the ids of their checkpoints. */
async function executeAfresh(plan: PlanHandle): Promise<string[]> {
  const base = (await plan.checkpoints()).checkpoints.find(({ kind }) => kind === 'base')
  if (base) await plan.rollback(base.checkpointId)
  const { state, errorMessage } = await plan.execute()
  assert.deepEqual([state, errorMessage], ['complete', null])
  const taken = (await plan.checkpoints()).checkpoints.filter(({ kind, superseded }) => kind === 'step' && !superseded)
  assert.equal(new Set(taken.map(({ sandboxRef }) => sandboxRef)).size, STEPS.length, 'Every step must make a commit')
  return taken.map(({ checkpointId }) => checkpointId)
}

/** Makes the plan, and the sandbox, that every measurement uses. Gives the plan's id. */
export async function openSandbox({ dataDir, project, file }: SandboxJob): Promise<string> {
  const runtime = await open(dataDir, { execute: (_, { cwd }) => edit(cwd, file) })
  await runtime.projects.create({ name: 'large', path: project })
  await runtime.actions.create({ name: 'edit', description: 'Edit one file', executionActor: 'editor', steps: STEPS })
  const plan = await runtime.plans.use('edit', { projects: ['large'] })
  await executeAfresh(plan)
  await runtime.close()
  return plan.id
}

export async function checkpointAndRollBack(
  job: SandboxJob & { planId: string },
): Promise<{ checkpointMs: number; rollbackMs: number }> {
  const contents: string[] = []
  const gapsMs: number[] = []
  let endedAt: number | undefined
  const runtime = await open(job.dataDir, {
    execute(_, { cwd }) {
      if (endedAt !== undefined) gapsMs.push(performance.now() - endedAt)
      contents.push(edit(cwd, job.file))
      endedAt = performance.now()
    },
  })
  const plan = await runtime.plans.get(job.planId)
  const checkpointIds = await executeAfresh(plan)
  const path = join(String((await plan.status()).sandboxPath), job.file)

  const rollbackMs = await typicalMs(async (repeat) => {
    const oneEarlier = -2 - repeat
    const ms = await timeMs(() => plan.rollback(String(checkpointIds.at(oneEarlier))))
    assert.equal(readFileSync(path, 'utf8'), contents.at(oneEarlier))
    return ms
  })
  await runtime.close()
  return { checkpointMs: afterWarmUp(gapsMs), rollbackMs }
}
