import type { Child, Children } from '../../machines/model/action.ts'
import { PlanchartError, WorkError } from '../../machines/model/errors.ts'
import { LIMITS } from '../../machines/model/limits.ts'
import type { NewPlan } from '../../machines/plan/create.ts'
import { definitionOf, insert } from '../plans/create.ts'
import { mergedChildren } from '../plans/family.ts'
import type { Activity } from './activity.ts'

export interface ChildPlan extends Child {
  planId: string
}

/** The reason that a parent gives when it cancels a child which has not started. */
export const SIBLING_FAILED = 'A sibling failed.'

function advise(error: unknown): never {
  if (!(error instanceof PlanchartError && error.code === 'NOT_FOUND')) throw error
  const hint = "Register the child's action with `planchart action create --config FILE`, then retry."
  throw new WorkError('execution', error.message, { hint })
}

async function blueprint(activity: Activity, child: Child, mode: Children['mode']): Promise<Omit<NewPlan, 'id'>> {
  const { plan, services } = activity
  const { actions, profiles } = services.catalog
  const registered = await (plan.goal.reload ? actions.reread(child.action) : actions.get(child.action)).catch(advise)
  const { automationProfile } = registered
  const { step } =
    automationProfile === undefined ? ({ step: 'auto' } as const) : await profiles.choose(automationProfile)
  return {
    ...(await definitionOf(services, registered, child.args)),
    project: plan.project,
    labels: plan.labels,
    guards: plan.guards,
    commands: plan.commands,
    profile: { name: plan.profile.name, execute: 'auto', step, apply: 'auto' },
    parent: {
      planId: plan.id,
      ancestors: [...(plan.parent?.ancestors ?? []), plan.id],
      name: child.name,
      stepIndex: plan.nextStep,
      epoch: plan.epoch,
      drops: plan.drops,
      // Parallel children all start from the same files, whichever of them happens to get a turn first.
      from: mode === 'parallel' ? (plan.head?.revision?.commit ?? null) : null,
    },
  }
}

/**
 * The key of a child's plan, and that plan if an earlier try made it. A retry replaces one that was cancelled,
 * and any try one that the parent itself cancelled.
 * The key is what stops even an owner that has been overtaken from spawning a child twice.
 */
async function lookUp({ plan, services }: Activity, name: string): Promise<{ key: string; planId?: string }> {
  let cancelled: { key: string; planId: string } | undefined
  for (let replaced = 0; ; replaced++) {
    const key = `child of ${plan.id} ${plan.epoch}${plan.drops ? `.${plan.drops}` : ''} ${plan.nextStep} ${replaced} ${name}`
    const planId = await services.store.findKey(key)
    if (!planId) return (plan.keepsChildren && cancelled) || { key }
    const child = await services.journal.read(planId)
    if (child.body.state !== 'cancelled') return { key, planId }
    const { decisions } = await services.journal.history(child)
    const wasSetAside = [...decisions.values()].some(({ rationale }) => rationale === SIBLING_FAILED)
    cancelled = wasSetAside ? undefined : { key, planId }
  }
}

function recordSpawn(activity: Activity, names: string[], mode: Children['mode']): void {
  const choice = {
    decisionType: 'subplan_spawn',
    question: 'Which child plans will do it?',
    chosenOption: names.slice(0, 50).join(', '),
    rationale: `Mode: ${mode}.`,
  } as const
  const parentId = activity.history.line.strategyId ?? activity.plan.rootDecisionId
  activity.send({ type: 'DECIDE', decisionId: activity.services.stamp().id, parentId, choice })
}

/** Gives each child its plan: the one that an earlier try made, or else a new one. Bad input makes none at all. */
export async function ensureChildPlans(activity: Activity, { mode, plans }: Children): Promise<ChildPlan[]> {
  if ((activity.plan.parent?.ancestors.length ?? 0) >= LIMITS.childDepth) {
    throw new PlanchartError('LIMIT_EXCEEDED', `Child plans may be nested at most ${LIMITS.childDepth} deep`)
  }
  const merged = mergedChildren(activity.history)
  const found = await Promise.all(plans.map(async (child) => ({ child, ...(await lookUp(activity, child.name)) })))
  const ids = new Map(found.map(({ child: { name }, planId }) => [name, planId ?? merged.get(name)?.child?.planId]))

  const missing = []
  for (const { child, key } of found) {
    if (!ids.get(child.name)) missing.push({ name: child.name, key, plan: await blueprint(activity, child, mode) })
  }
  await activity.durable()
  await Promise.all(
    missing.map(async ({ name, key, plan }) => ids.set(name, (await insert(activity.services, plan, key)).id)),
  )
  const names = missing.map(({ name }) => name)
  if (names.length > 0) recordSpawn(activity, names, mode)
  return plans.map((child) => ({ ...child, planId: String(ids.get(child.name)) }))
}
