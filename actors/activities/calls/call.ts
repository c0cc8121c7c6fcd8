import { exhaustion } from '../../../machines/model/budget.ts'
import { WorkError } from '../../../machines/model/errors.ts'
import { TryFailed } from '../activity.ts'
import { poolsOf } from '../pools.ts'
import type { Try } from '../try.ts'

export class BudgetSpent extends WorkError {
  override readonly name = 'BudgetSpent'
}

/** `ctx.call`. */
export async function call<Value>(attempt: Try, request: () => Value | PromiseLike<Value>): Promise<Value> {
  const { activity, task } = attempt
  for (let repeats = 0; ; ) {
    // The step that makes this call has been let through, so only what it spends is in question.
    const pools = (await poolsOf(activity)).map((pool) => ({ ...pool, steps: 0 }))
    const spent = exhaustion(pools, activity.plan.id)
    if (spent) throw new BudgetSpent('budget', spent)
    await activity.durable()
    attempt.checkLive()
    let value: Value
    try {
      value = await request()
    } catch (thrown) {
      if (attempt.signal.aborted) throw thrown
      const failure = new TryFailed(thrown, task.mode, task.retry)
      const used = await attempt.own(() => activity.backOffInPlace(failure, attempt.signal))
      if (used === undefined) throw thrown
      repeats += used
      continue
    }
    if (repeats > 0 && !activity.isStopped) activity.send({ type: 'REFUND', retries: repeats })
    return value
  }
}
