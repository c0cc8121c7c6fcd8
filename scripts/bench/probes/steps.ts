import assert from 'node:assert/strict'
import { randomBytes } from 'node:crypto'
import { readdirSync, statSync } from 'node:fs'
import { join } from 'node:path'
import type { Engine, EngineOptions } from '../engines/engine.ts'
import { timeMs } from './timing.ts'

export interface Workload {
  plans: number
  steps: number
  outputBytes?: number
}

export interface StepsJob extends Omit<EngineOptions, 'step'> {
  /** The URL of a module whose `open` gives an engine. */
  driver: string
  warmUp: Workload
  workload: Workload
}

export interface StepsReading {
  ms: number
  /** The folder's size over that of all the outputs, the warm-up's included. */
  bytesPerOutputByte: number
}

function sizeOf(folder: string): number {
  const entries = readdirSync(folder, { recursive: true, encoding: 'utf8' }).map((path) => statSync(join(folder, path)))
  return entries.reduce((sum, entry) => sum + (entry.isFile() ? entry.size : 0), 0)
}

export async function runSteps({ driver, warmUp, workload, ...options }: StepsJob): Promise<StepsReading> {
  let calls: number[] = []
  let outputs: string[] = []
  let allOutputBytes = 0
  function step(index: number): string | undefined {
    calls[index] = (calls[index] ?? 0) + 1
    return outputs[index]
  }

  const { open } = (await import(driver)) as { open: (options: EngineOptions) => Promise<Engine> }
  const engine = await open({ ...options, step })

  async function measure({ plans, steps, outputBytes = 0 }: Workload): Promise<number> {
    const run = await engine.define(steps)
    // Random, so that compression flatters nobody.
    const output = (): string => randomBytes(outputBytes).toString('base64').slice(0, outputBytes)
    outputs = outputBytes > 0 ? Array.from({ length: steps }, output) : []
    allOutputBytes += plans * steps * outputBytes
    calls = []
    const ms = await timeMs(() => Promise.all(Array.from({ length: plans }, run)))
    assert.deepEqual(calls, Array(steps).fill(plans), 'Every step must run once in every plan')
    return ms
  }

  await measure(warmUp)
  const ms = await measure(workload)
  await engine.close()
  return { ms, bytesPerOutputByte: allOutputBytes && sizeOf(options.folder) / allOutputBytes }
}
