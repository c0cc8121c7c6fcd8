import type { Outcome, PlanHandle, PlanView } from '../../../index.ts'
import { HttpError } from './http.ts'

type Body = Record<string, unknown>

/** The library checks every argument and option, and whether the move is legal. */
const MOVES: Record<string, (plan: PlanHandle, body: Body, by: string) => Promise<Outcome>> = {
  execute: (plan, options) => plan.execute(options),
  // The new plan is only made. It is executed and applied as any other.
  undo: (plan, options) => plan.undo({ ...options, execute: false }),
  resume: (plan, options, by) => plan.resume({ ...options, by }),
  approve: (plan, options, by) => plan.approve({ ...options, by }),
  reject: (plan, options, by) => plan.reject({ ...options, by }),
  signal: (plan, { name, payload, ...options }) => plan.signal(name as string, payload, options),
  // Only as text: the library would also take the path of a file.
  edit: (plan, { steps, ...options }) => plan.edit(String(steps), options),
  sync: (plan) => plan.sync(),
  retry: (plan, options) => plan.retry(options),
  pause: (plan, options) => plan.pause(options),
  cancel: (plan, options) => plan.cancel(options),
  apply: (plan, options) => plan.apply(options),
  prompt: (plan, { text, ...options }) => plan.prompt(text as string, options),
  rollback: (plan, { checkpointId, ...options }) => plan.rollback(String(checkpointId), options),
}

function isWorking({ substate }: PlanView): boolean {
  return substate === 'working' || substate === 'finishing' || substate === 'undoing'
}

/**
 * Resolves with the outcome, or with nothing once the move has set the plan to work. That may go on for hours,
 * and a browser has only a few connections to wait on.
 */
export async function move(plan: PlanHandle, name: string, body: Body, by: string): Promise<Partial<Outcome>> {
  const perform = Object.hasOwn(MOVES, name) ? MOVES[name] : undefined
  if (!perform) throw new HttpError(404, `There is no move "${name}". Try one of ${Object.keys(MOVES).join(', ')}.`)
  const before = await plan.status()
  let unlisten = (): void => {}
  const started = new Promise<Partial<Outcome>>((resolve) => {
    unlisten = plan.$view.listen((view) => {
      const isNews = name === 'pause' ? view.substate !== before.substate : !isWorking(before)
      if (isNews && isWorking(view)) resolve({})
    })
  })
  return Promise.race([perform(plan, body, by), started]).finally(unlisten)
}
