import { PlanchartError } from '../../machines/model/errors.ts'
import { retrace, sequencesFor } from '../../machines/model/fork.ts'
import type { JournalEvent } from '../../machines/model/records.ts'
import { createPlan } from '../../machines/plan/create.ts'
import { next } from '../../machines/plan/snapshot.ts'
import type { Entry } from '../../store/journal.ts'
import { confinementOf } from '../plans/confinement.ts'
import { commitNew, guardsFor } from '../plans/create.ts'
import { exclusively } from '../plans/exclusively.ts'
import { repositoryOf } from '../plans/files.ts'
import { rollbackTo } from '../runtime/going-back.ts'
import type { Services } from '../services.ts'
import { findCheckpoint } from './changes.ts'

/** Stores a plan that has the source's past up to a checkpoint, and shares nothing with it that can be removed. */
export function fork(services: Services, source: Entry, checkpointId?: string): Promise<string> {
  // Its refs come before its journal, and `gc` would take them for strays in between.
  return exclusively(services, 'fork the plan', () => copyPlan(services, source, checkpointId))
}

async function copyPlan(services: Services, source: Entry, given = source.body.head?.id): Promise<string> {
  const { journal, catalog, stamp, planCommandLine } = services
  if (given === undefined) {
    const advice = `Name a superseded one, or run ${planCommandLine(source.id)('execute')}`
    throw new PlanchartError('ILLEGAL_STATE', `Plan ${source.id} has no live checkpoint to fork from. ${advice}`)
  }
  const history = await journal.history(source)
  const target = findCheckpoint(services, source.id, history, given)
  const { to } = rollbackTo(history, target.checkpointId)
  const { actionFile, project, labels, profile, confidence, actorVersions } = source.body
  // A fork has no parent, so it takes as its own what a child had from its ancestors.
  const confine = await confinementOf(services, source.body, history.definition)
  const isImposed = source.body.confined ?? source.body.parent
  const blueprint = {
    id: stamp().id,
    definition: { ...history.definition, action: { ...history.definition.action, ...(confine && { confine }) } },
    confined: confine && isImposed ? (true as const) : undefined,
    actionFile,
    project,
    labels,
    guards: guardsFor(services, source.body),
    profile,
    commands: source.body.commands,
    undoOf: source.body.undoOf,
    parent: null,
  }
  const { plan, records } = createPlan(blueprint, stamp())

  const revisions = history.lineage(target.checkpointId).flatMap(({ revision }) => revision ?? [])
  if (project) await repositoryOf(services, plan).keep(revisions)
  for (const invariant of await catalog.invariants.list('plan', source.id)) {
    await catalog.invariants.put({ ...invariant, id: stamp().id, target: plan.id })
  }
  const events = new Map<number, JournalEvent>()
  for (const sequence of sequencesFor(history, target)) events.set(sequence, await journal.event(source.id, sequence))
  const past = retrace({ history, events, newId: () => stamp().id }, target, plan.rootDecisionId)
  const forkedFrom = [...(source.body.forkedFrom ?? []), { planId: source.id, checkpointId: target.checkpointId }]
  // With that past, a rollback to its end is how the chart gets a plan to stand there.
  const forked = next(
    { ...plan, confidence, actorVersions, forkedFrom, hasCheckpoint: true },
    { type: 'ROLLBACK', to, as: 'fork', ...stamp() },
  )
  await commitNew(services, { plan: forked.plan, records: [...records, ...past, ...forked.records] }, null)
  return plan.id
}
