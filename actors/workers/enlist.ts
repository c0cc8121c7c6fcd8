import type { Child, Children } from '../../machines/action.ts'
import type { NewPlan } from '../../machines/create.ts'
import { PlanchartError, WorkError } from '../../machines/errors.ts'
import { isWanted } from '../../machines/family.ts'
import { LIMITS } from '../../machines/limits.ts'
import { define, insert } from '../owner/create.ts'
import { childrenOf, mergedChildren } from '../owner/family.ts'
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

/** Gives each child its plan: the one that an earlier try made, or else a new one. Bad input makes none at all. */
export async function enlist(work: Work, { mode, plans }: Children): Promise<Enlisted[]> {
  const { plan, services, history } = work
  if ((plan.parent?.ancestors.length ?? 0) >= LIMITS.childDepth) {
    throw new PlanchartError('LIMIT_EXCEEDED', `Child plans may be nested at most ${LIMITS.childDepth} deep`)
  }
  const ids = new Map([...mergedChildren(history)].map(([name, { child }]) => [name, child?.planId]))
  const replaced = new Map<string, number>()
  for (const {
    body: { id, parent, state },
  } of await childrenOf(services.store, plan.id)) {
    if (!parent || !isWanted(parent, plan)) continue
    if (state !== 'cancelled') ids.set(parent.name, id)
    else replaced.set(parent.name, (replaced.get(parent.name) ?? 0) + 1)
  }

  const missing = plans.filter(({ name }) => !ids.has(name))
  const blueprints = []
  for (const child of missing) blueprints.push({ name: child.name, plan: await blueprint(work, child, mode) })
  await work.durable()
  await Promise.all(
    blueprints.map(async ({ name, plan: child }) => {
      // The key is what stops even an owner that has been overtaken from spawning a child twice.
      const key = `child of ${plan.id} ${plan.epoch} ${plan.nextStep} ${replaced.get(name) ?? 0} ${name}`
      ids.set(name, (await insert(services, child, key)).id)
    }),
  )
  if (missing.length > 0) {
    const names = missing.slice(0, 50).map(({ name }) => name)
    const choice = {
      decisionType: 'subplan_spawn',
      question: 'Which child plans will do it?',
      chosenOption: names.join(', '),
    } as const
    const parentId = history.line.strategyId ?? plan.rootDecisionId
    work.send({
      type: 'DECIDE',
      decisionId: services.stamp().id,
      parentId,
      choice: { ...choice, rationale: `Mode: ${mode}.` },
    })
  }
  return plans.map((child) => ({ ...child, planId: String(ids.get(child.name)) }))
}
