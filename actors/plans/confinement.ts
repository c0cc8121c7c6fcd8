import { type Confinement, NOTHING_LISTED, narrow } from '../../machines/model/confinement.ts'
import { PlanchartError } from '../../machines/model/errors.ts'
import { isFinal, type Plan } from '../../machines/model/plan.ts'
import type { Definition } from '../../machines/model/records.ts'
import type { Entry } from '../../store/journal.ts'
import type { Services } from '../services.ts'

/** Without what it has from its ancestors. */
export function ownConfinement({ confined }: Plan, { action }: Definition): Confinement | undefined {
  return action.confine ?? (confined && NOTHING_LISTED)
}

/** Undefined if the plan's commands run free. Its ancestors are read anew, since a reload may have changed theirs. */
export async function confinementOf(
  { journal }: Services,
  plan: Plan,
  definition: Definition,
): Promise<Confinement | undefined> {
  let rules = ownConfinement(plan, definition)
  for (const id of plan.parent?.ancestors ?? []) {
    const entry = await journal.read(id)
    rules = narrow(rules, ownConfinement(entry.body, (await journal.history(entry)).definition))
  }
  return rules
}

/** For a plan that is asked for by its key, and confined: it must not go on free. */
export async function checkConfined({ journal }: Services, entry: Entry): Promise<void> {
  if (isFinal(entry.body) || ownConfinement(entry.body, (await journal.history(entry)).definition)) return
  const remedy = 'Use another key; or add `confine` to its action, and retry with --reload'
  throw new PlanchartError('ALREADY_EXISTS', `The key belongs to plan ${entry.id}, which is not confined. ${remedy}`)
}
