import { NO_USAGE } from '../../machines/model/budget.ts'
import { countOf } from '../../machines/model/calls.ts'
import { NO_CALLS } from '../../machines/model/line.ts'
import type { Entry } from '../../store/journal.ts'
import type { Services } from '../services.ts'
import type { StepReport } from './reports.ts'

/** An output may take 1 MiB, so only this many are read at once. */
const BATCH = 32

export async function* streamSteps({ journal }: Services, entry: Entry): AsyncGenerator<StepReport, void> {
  const { line, stepUsage: byName } = await journal.history(entry)
  const steps = line.steps.slice()
  for (let from = 0; from < steps.length; from += BATCH) {
    const reports = steps
      .slice(from, from + BATCH)
      .map(async ({ name, run = null, prompt = null, input = null }, at) => {
        const result = line.results.at(from + at)
        return {
          index: from + at,
          name,
          run,
          prompt,
          input: structuredClone(input),
          output: result ? await journal.output(entry.id, result.sequence) : null,
          checkpointId: result?.checkpointId ?? null,
          calls: countOf(result?.calls ?? (from + at === line.results.length ? line.calls : NO_CALLS)),
          usage: { ...(byName.get(name) ?? NO_USAGE) },
        }
      })
    yield* await Promise.all(reports)
  }
}
