import { titleOf } from '../../machines/model/prose.ts'
import { type PlanView, viewOf } from '../../machines/plan/view.ts'
import type { Entry } from '../../store/journal.ts'
import type { Services } from '../services.ts'
import { cwdOf } from './files.ts'

export function view({ dataDir, planCommandLine }: Services, { body: plan }: Entry): PlanView {
  return viewOf(plan, cwdOf(dataDir, plan), planCommandLine)
}

/** A record of format 1 has no title, so it is read from the plan's first event. Damage there must not hide the plan. */
export async function withTitle({ journal }: Services, entry: Entry): Promise<Entry> {
  if (entry.body.title !== undefined) return entry
  const first = await journal.event(entry.id, 1).catch(() => undefined)
  return first?.type === 'plan.created' ? { ...entry, body: { ...entry.body, title: titleOf(first) } } : entry
}
