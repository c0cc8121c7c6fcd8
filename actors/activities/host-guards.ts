import type { Facts } from '../../machines/plan/gate.ts'
import { messageOf } from '../agents/classify/describe.ts'
import { describe } from '../input/problems.ts'
import type { Guard } from '../options.ts'
import { view } from '../plans/view.ts'
import { type Activity, unlessAborted } from './activity.ts'

/** It is kept in the plan's record, which is written with every transition. */
const MAX_REASON_LENGTH = 2000

/** Only `true` passes, so a guard that is broken keeps the gate shut. */
async function answerOf(guard: Guard, { services, planActor }: Activity): Promise<true | string> {
  try {
    const answer = await guard(view(services, planActor.entry))
    if (answer === true || (typeof answer === 'string' && answer.trim() !== '')) return answer
    return answer === false ? 'It refused.' : `It must give true or a reason, not ${describe(answer)}.`
  } catch (error) {
    return `It threw: ${messageOf(error)}`
  }
}

/** A guard that never answers does not hold up a pause or a cancel. */
export function askHostGuards(activity: Activity): Promise<Facts['hostGuards']> | undefined {
  const { guards } = activity.services
  if (guards.size === 0) return undefined
  const answers = [...guards].map(async ([name, guard]) => {
    const answer = await answerOf(guard, activity)
    return { name, answer: answer === true || activity.secrets.mask(answer).slice(0, MAX_REASON_LENGTH) }
  })
  return unlessAborted(Promise.all(answers), activity.signal)
}
