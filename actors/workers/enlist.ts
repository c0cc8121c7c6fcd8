import type { Child, Children } from '../../machines/action.ts'
import type { NewPlan } from '../../machines/create.ts'
import { PlanchartError, WorkError } from '../../machines/errors.ts'
import { LIMITS } from '../../machines/limits.ts'
import { define, insert } from '../owner/create.ts'
import { mergedChildren } from '../owner/family.ts'
import type { Work } from './work.ts'

export interface Enlisted extends Child {
  planId: string
}

function advise(error: unknown): never {
  if (!(error instanceof PlanchartError && error.code === 'NOT_FOUND')) throw error
  const hint = "Register the child's action with `planchart action create --config FILE`, then retry."
  throw new WorkError('execution', error.message, { hint })
}

async function blueprint(work: Work, child: Child, mode: Children['mode']): Promise<Omit<NewPlan, 'id'>> {
  const { plan, services, tenure } = work
  const { actions, profiles } = services.catalog
  const registered = await (tenure.isReloaded ? actions.reread(child.action) : actions.get(child.action)).catch(advise)
  const { automationProfile } = registered
  const { step } =
    automationProfile === undefined ? ({ step: 'auto' } as const) : await profiles.choose(automationProfile)
  return {
    ...define(registered, child.args),
    project: plan.project,
    labels: plan.labels,
    profile: { name: plan.profile.name, execute: 'auto', step, apply: 'auto' },
    parent: {
      planId: plan.id,
      ancestors: [...(plan.parent?.ancestors ?? []), plan.id],
      name: child.name,
      stepIndex: plan.nextStep,
      epoch: plan.epoch,
      // Parallel children all start from the same files, whichever of them happens to get a turn first.
      from: mode === 'parallel' ? (plan.head?.revision?.commit ?? null) : null,
    },
  }
}

/**
 * The key of a child's plan, and that plan if an earlier try made it. One that was cancelled is replaced.
 * The key is what stops even an owner that has been overtaken from spawning a child twice.
 */
async function lookUp({ plan, services }: Work, name: string): Promise<{ key: string; planId?: string }> {
  for (let replaced = 0; ; replaced++) {
    const key = `child of ${plan.id} ${plan.epoch} ${plan.nextStep} ${replaced} ${name}`
    const planId = await services.store.findKey(key)
    if (!planId || (await services.journal.read(planId)).body.state !== 'cancelled') return { key, planId }
  }
}

function recordSpawn(work: Work, names: string[], mode: Children['mode']): void {
  const choice = {
    decisionType: 'subplan_spawn',
    question: 'Which child plans will do it?',
    chosenOption: names.slice(0, 50).join(', '),
    rationale: `Mode: ${mode}.`,
  } as const
  const parentId = work.history.line.strategyId ?? work.plan.rootDecisionId
  work.send({ type: 'DECIDE', decisionId: work.services.stamp().id, parentId, choice })
}

/** Gives each child its plan: the one that an earlier try made, or else a new one. Bad input makes none at all. */
export async function enlist(work: Work, { mode, plans }: Children): Promise<Enlisted[]> {
  if ((work.plan.parent?.ancestors.length ?? 0) >= LIMITS.childDepth) {
    throw new PlanchartError('LIMIT_EXCEEDED', `Child plans may be nested at most ${LIMITS.childDepth} deep`)
  }
  const merged = mergedChildren(work.history)
  const found = await Promise.all(plans.map(async (child) => ({ child, ...(await lookUp(work, child.name)) })))
  const ids = new Map(found.map(({ child: { name }, planId }) => [name, planId ?? merged.get(name)?.child?.planId]))

  const missing = []
  for (const { child, key } of found) {
    if (!ids.get(child.name)) missing.push({ name: child.name, key, plan: await blueprint(work, child, mode) })
  }
  await work.durable()
  await Promise.all(
    missing.map(async ({ name, key, plan }) => ids.set(name, (await insert(work.services, plan, key)).id)),
  )
  const names = missing.map(({ name }) => name)
  if (names.length > 0) recordSpawn(work, names, mode)
  return plans.map((child) => ({ ...child, planId: String(ids.get(child.name)) }))
}
