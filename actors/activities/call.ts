import { exhaustion } from '../../machines/model/budget.ts'
import { WorkError } from '../../machines/model/errors.ts'
import { TryFailed } from './activity.ts'
import { poolsOf } from './pools.ts'
import type { Try } from './try.ts'

class BudgetSpent extends WorkError {
  override readonly name = 'BudgetSpent'
}

/** `ctx.call`. */
export async function call<Value>(attempt: Try, request: () => Value | PromiseLike<Value>): Promise<Value> {
  const { activity, task } = attempt
  for (;;) {
    // The step that makes this call has been let through, so only what it spends is in question.
    const pools = (await poolsOf(activity)).map((pool) => ({ ...pool, steps: 0 }))
    const spent = exhaustion(pools, activity.plan.id)
    if (spent) throw new BudgetSpent('budget', spent)
    await activity.durable()
    attempt.checkLive()
    try {
      return await request()
    } catch (thrown) {
      const failure = new TryFailed(thrown, task.mode, task.retry)
      if (attempt.signal.aborted || !(await attempt.own(() => activity.backOffInPlace(failure, attempt.signal))))
        throw thrown
    }
  }
}
