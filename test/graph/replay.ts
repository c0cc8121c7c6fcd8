import assert from 'node:assert/strict'
import { memoryStore } from '../simulator/memory-store.ts'
import { World } from '../support/world.ts'
import { DRIVERS } from './drivers.ts'
import { EXPECTATIONS } from './expectations.ts'
import type { Path } from './graph.ts'
import { checkGuarantees, observe } from './guarantees.ts'
import { Model } from './model.ts'
import { Rig } from './rig.ts'
import { VARIANTS, type Variant } from './samples.ts'

/** Takes a real plan along a path, and checks it against the model after every sample. */
export async function follow(rig: Rig, m: Model, path: Path) {
  let before = await observe(rig, m)
  for (const [index, label] of path.entries()) {
    try {
      assert.ok(EXPECTATIONS[label].from(m), `The chart takes "${label}" in ${m.place}, and should not`)
      // Waiting for a slot takes a second plan, so the many paths with no project wait only if something happens there.
      rig.isCrowded = m.variant.hasProject || path[index + 1] !== 'ADMIT'
      await rig.clock.advance(1)
      await DRIVERS[label].drive(rig, m)
      EXPECTATIONS[label].does(m)
      if (!rig.isCrowded && m.is('starting')) continue
      const now = await observe(rig, m, before.events)
      checkGuarantees(now, before, m)
      before = now
    } catch (error) {
      ;(error as Error).message = `After ${path.slice(0, index + 1).join(' → ')}\n${(error as Error).message}`
      throw error
    }
  }
  assert.deepEqual((await rig.plan.events()).events, before.events, 'The journal is only ever added to')
}

type Epilogue = (rig: Rig, m: Model) => Promise<void>

async function replayOn(rig: Rig, variant: Variant, path: Path, epilogue?: Epilogue) {
  const m = new Model(variant)
  await rig.open(variant)
  try {
    // The host attaches a key first, so that every later failure and success has one to lose.
    await DRIVERS.annotate.drive(rig, m)
    EXPECTATIONS.annotate.does(m)
    await follow(rig, m, path)
    await epilogue?.(rig, m)
  } finally {
    await rig.clear()
  }
}

/** Replays one path in a world of its own. */
export function replay(variant: Variant, path: Path, epilogue?: Epilogue) {
  return replayOn(new Rig(new World({ git: variant.hasProject })), variant, path, epilogue)
}

/** Replays paths with no project. Each lane has a store of its own, and works while the others wait on the disk. */
export async function replayAll(paths: Path[], { inMemory = false } = {}) {
  const queue = paths.values()
  const lanes = Array.from({ length: paths.length > 10 && !inMemory ? 3 : 1 }, async () => {
    const rig = new Rig(new World({ git: false }), inMemory ? memoryStore()() : undefined)
    for (const path of queue) await replayOn(rig, VARIANTS.bare, path)
  })
  for (const lane of await Promise.allSettled(lanes)) if (lane.status === 'rejected') throw lane.reason
}
