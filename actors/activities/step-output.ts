import { readFile, rename, stat } from 'node:fs/promises'
import { join } from 'node:path'
import type { Step } from '../../machines/model/action.ts'
import { WorkError } from '../../machines/model/errors.ts'
import type { History } from '../../machines/model/history.ts'
import type { Json } from '../../machines/model/json.ts'
import { LIMITS } from '../../machines/model/limits.ts'
import type { Line } from '../../machines/model/line.ts'
import type { Plan } from '../../machines/model/plan.ts'
import { sandboxOf } from '../../store/folders.ts'
import { unlessMissing } from '../../store/git/disk.ts'
import { sourceVariable } from '../input/argument-value.ts'
import type { Services } from '../services.ts'

/** `PLAN_OUTPUT`. It lies beside the sandbox's files, so that it outlasts a try that fails. */
export function outputFile(dataDir: string, plan: Plan, idempotencyKey: string): string {
  return join(sandboxOf(dataDir, plan), `output-${idempotencyKey}`)
}

/** Null if the command wrote none. */
export async function readOutput(file: string): Promise<string | null> {
  const stats = await unlessMissing(stat(file))
  if (!stats) return null
  if (stats.size <= LIMITS.stepOutputBytes) return readFile(file, 'utf8')
  const hint = 'Write a large result to a file in the sandbox. Then retry with --reload.'
  throw new WorkError('execution', `PLAN_OUTPUT holds ${stats.size} bytes, over the limit of 1 MiB`, { hint })
}

/** A try starts with no output. What the last one wrote is kept for the undo, should this one write nothing. */
export async function clearOutput(file: string): Promise<void> {
  const stats = await unlessMissing(stat(file))
  if (stats) await rename(file, `${file}.${stats.size > 0 ? 'earlier' : 'empty'}`)
}

export async function unfinishedOutput(file: string): Promise<string> {
  const read = async (path: string): Promise<string> => (await unlessMissing(readFile(path, 'utf8'))) ?? ''
  return (await read(file)) || read(`${file}.earlier`)
}

export function asText(output: Json): string {
  return typeof output === 'string' ? output : JSON.stringify(output)
}

/** A plain retry would fail alike, since nothing between then and now runs the step that is missing. */
function lackOf(name: string, step: Step, history: History): WorkError {
  const needs = `Step "${step.name}" needs the output of "${name}"`
  const isRejected = history.line.rejected.includes(name)
  const before = isRejected && history.lineage().findLast(({ line }) => !line.rejected.includes(name))
  if (before) {
    return new WorkError('execution', `${needs}, which was rejected`, {
      hint: `Go back, to be asked about "${name}" again. Or take it out of \`from\`, and reload.`,
      remedy: { move: 'rollback', checkpointId: before.checkpointId },
    })
  }
  const hint = 'Take it out of `from` in the action, then reload.'
  return new WorkError('execution', `${needs}, which has not run`, { hint, remedy: { move: 'retry', reload: true } })
}

/** The step's `env`, and the outputs that it names in `from`. As in `$(…)`, text loses its last line breaks. */
export async function variablesOf(
  { journal }: Services,
  planId: string,
  line: Line,
  step: Step,
): Promise<Record<string, string>> {
  const variables: Record<string, string> = {}
  for (const name of step.from ?? []) {
    const result = line.results.find(name)
    if (!result) throw lackOf(name, step, await journal.history(await journal.read(planId)))
    variables[sourceVariable(name)] = asText(await journal.output(planId, result.sequence)).replace(/\n+$/, '')
  }
  return { ...variables, ...step.env }
}
