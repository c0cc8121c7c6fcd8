import type { PlanHandle } from '../../../index.ts'
import type { Steps } from '../protocol.ts'

const MAX_LISTED = 200

export async function steps(plan: PlanHandle): Promise<Steps> {
  const { steps: unfinished, text, digest, finished } = await plan.unfinishedSteps()
  const { checkpoints } = await plan.checkpoints()
  const names = checkpoints.filter(({ kind, superseded }) => kind === 'step' && !superseded).map(({ label }) => label)
  return {
    finished,
    lastFinished: names.slice(-MAX_LISTED),
    next: unfinished.slice(0, MAX_LISTED),
    total: finished + unfinished.length,
    text,
    digest,
  }
}
