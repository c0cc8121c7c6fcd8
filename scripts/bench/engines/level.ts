import { Level } from 'level'
import type { Engine, EngineOptions } from './engine.ts'

/** The least that a journal can do: for each step, one synced write of a position and an event. */
export async function open({ folder, step }: EngineOptions): Promise<Engine> {
  const level = new Level(folder)
  await level.open()
  let runs = 0
  return {
    define: async (steps) => async () => {
      const id = runs++
      for (let index = 0; index < steps; index++) {
        const event = JSON.stringify({ index, output: step(index) })
        await level.batch().put(`run ${id}`, String(index)).put(`event ${id} ${index}`, event).write({ sync: true })
      }
    },
    close: () => level.close(),
  }
}
