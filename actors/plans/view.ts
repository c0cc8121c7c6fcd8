import { type PlanView, viewOf } from '../../machines/plan/view.ts'
import type { Entry } from '../../store/journal.ts'
import type { Services } from '../services.ts'
import { cwdOf } from './files.ts'

export function view({ dataDir, planCommandLine }: Services, { body: plan }: Entry): PlanView {
  return viewOf(plan, cwdOf(dataDir, plan), planCommandLine)
}
