import { mkdir, writeFile } from 'node:fs/promises'
import { dirname } from 'node:path'
import type { History } from '../../machines/model/history.ts'
import type { Plan } from '../../machines/model/plan.ts'
import { undosOf } from '../../machines/model/undos.ts'
import { outputFile, unfinishedOutput } from '../activities/step-output.ts'

// The undo of an unfinished step is given what the step had written to `PLAN_OUTPUT`. Only its sandbox has that.

/** By the step's idempotency key. */
export async function readUnfinishedOutputs(
  dataDir: string,
  plan: Plan,
  { ledger, line }: History,
): Promise<Record<string, string>> {
  const outputs: Record<string, string> = {}
  for (const undo of [...undosOf(ledger.owed), ...undosOf(line.deeds.slice())]) {
    if (typeof undo === 'string' || undo.finish) continue
    const { idempotencyKey } = undo.start
    const text = await unfinishedOutput(outputFile(dataDir, plan, idempotencyKey))
    if (text) outputs[idempotencyKey] = text
  }
  return outputs
}

export async function writeUnfinishedOutputs(
  dataDir: string,
  plan: Plan,
  outputs: Record<string, string>,
): Promise<void> {
  for (const [idempotencyKey, text] of Object.entries(outputs)) {
    const file = outputFile(dataDir, plan, idempotencyKey)
    await mkdir(dirname(file), { recursive: true, mode: 0o700 })
    await writeFile(file, text)
  }
}
