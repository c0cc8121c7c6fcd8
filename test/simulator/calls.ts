import assert from 'node:assert/strict'
import type { StepContext } from '../../index.ts'
import { type Edits, edited, readFiles, writeFiles } from './files.ts'
import type { Model } from './model.ts'
import type { Try } from './moment.ts'
import type { Part } from './scenario.ts'
import type { Simulation } from './simulation.ts'

const REFUSAL = 'A simulated refusal'

export interface Scene {
  sim: Simulation
  ctx: StepContext
  attempt: Try
}

export function write({ sim, ctx, attempt }: Scene, edits: Edits, isInCall = false) {
  if (!sim.scenario.hasProject) return
  writeFiles(ctx.cwd, edits)
  attempt.files = edited(attempt.files, edits)
  if (!isInCall) attempt.settled = attempt.files
}

/** Runs a check on the model, unless the try has been stopped. Either way a try that is not to go on ends here. */
export async function check({ sim, ctx }: Pick<Scene, 'sim' | 'ctx'>, holds: (model: Model) => void) {
  await sim.witness(async () => {
    const model = await sim.follow(ctx.planId)
    if (!ctx.signal.aborted) holds(model)
  })
  ctx.signal.throwIfAborted()
}

async function makeCall(scene: Scene, name: string, part: Part, key: string, meetFate: () => Promise<unknown>) {
  const { sim, ctx, attempt } = scene
  await check(scene, (model) => model.startCall(name, key, attempt.hasUndo))
  const token = sim.unique('call')
  sim.note(`call made: ${part.kind}`, `${name} ${token}`)
  if (part.kind !== 'bare') write(scene, { [`made/${token}`]: token }, true)
  try {
    if (part.kind === 'refused') throw new Error(REFUSAL)
    if (part.hasFate) await meetFate()
  } catch (error) {
    if (!ctx.signal.aborted) attempt.files = attempt.settled
    throw error
  }
  if (!ctx.signal.aborted) attempt.results.set(name, token)
  return token
}

function ask(scene: Scene, name: string, part: Part, meetFate: () => Promise<unknown>) {
  const { ctx } = scene
  if (part.kind === 'nap') return ctx.sleep(name, '1ms')
  if (part.kind === 'sleep') return ctx.sleep(name, '1d')
  if (part.kind === 'approval') return ctx.approval(name, { step: scene.attempt.name })
  if (part.kind === 'signal') return ctx.waitFor('signal')
  const options = { files: part.kind !== 'bare' }
  return ctx.once(name, (call) => makeCall(scene, name, part, call.idempotencyKey, meetFate), options)
}

/** Goes through a step's calls and waits. Each must give what the journal has, on the files that go with it. */
export async function playParts(scene: Scene, parts: Part[], meetFate: () => Promise<unknown>) {
  const { sim, ctx, attempt } = scene
  const recorded = attempt.before.calls
  // No call has written this, so a replay must take it back, or else it would be there once for each try.
  if (parts.length > 0) write(scene, { [`early/${attempt.token}`]: attempt.token })
  for (const [index, part] of parts.entries()) {
    // Waits for one signal share its name, and are told apart by their order.
    const name = part.kind === 'signal' ? 'signal' : `${part.kind}-${index}`
    const id = `${name}#${part.kind === 'signal' ? parts.slice(0, index).filter(({ kind }) => kind === name).length : 0}`
    const result = await ask(scene, name, part, meetFate).catch((error: Error) => {
      if (error.message !== REFUSAL) throw error
    })
    if (recorded.some((call) => call.id === id)) sim.note(`call replayed: ${part.kind}`, id)
    else if (['nap', 'sleep', 'signal', 'approval'].includes(part.kind)) sim.note(`wait ended: ${part.kind}`, id)
    if (recorded.findLast(({ hasFiles }) => hasFiles)?.id === id) attempt.settled = attempt.files = attempt.before.files
    await check(scene, ({ now }) => {
      const call = now.calls.find((each) => each.id === id)
      // A failure is recorded only once the step goes on to another call.
      assert.ok(call || part.kind === 'refused', `${id} resolved before it was recorded`)
      assert.deepEqual(result, call?.result, `the result of ${id}`)
      if (sim.scenario.hasProject) assert.deepEqual(readFiles(ctx.cwd), attempt.files, `the files after ${id}`)
    })
  }
}
