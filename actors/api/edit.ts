import type { PlanCommand } from '../../machines/model/command.ts'
import type { Entry } from '../../store/journal.ts'
import type { StepInput } from '../input/types.ts'
import { digestOfSteps, unfinishedOf } from '../runtime/edit.ts'
import type { Services } from '../services.ts'

/** A list; the text of one, in YAML or JSON with the keys of an action file; or a file that holds such text. */
export type EditedSteps = readonly StepInput[] | string | { file: string }

export interface UnfinishedSteps {
  steps: StepInput[]
  /** The same in YAML, as an action file has them. */
  text: string
  /** How many steps have finished before them. */
  finished: number
  /** For `edit`'s `expect`. */
  digest: string
}

export async function unfinishedSteps({ journal }: Services, entry: Entry): Promise<UnfinishedSteps> {
  const [{ line }, { toStepInput, toYaml }] = await Promise.all([
    journal.history(entry),
    import('../input/step-list.ts'),
  ])
  const [finished, digest] = [line.results.length, digestOfSteps(line)]
  const steps = structuredClone(unfinishedOf(line)).map(toStepInput)
  return { steps, text: toYaml(steps), finished, digest }
}

/** The steps are checked against the plan as it is read here, so the owner takes them only if it still is so. */
export async function editCommand(
  { journal }: Services,
  entry: Entry,
  given: EditedSteps,
  expected: string | undefined,
): Promise<PlanCommand> {
  const [{ line, definition }, { readSteps }] = await Promise.all([
    journal.history(entry),
    import('../input/step-list.ts'),
  ])
  const finished = line.results.slice().map(({ name }) => name)
  const steps = await readSteps(given, finished, definition.action.executionActor)
  return { name: 'edit', steps, expected: expected ?? digestOfSteps(line) }
}
