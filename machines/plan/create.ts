import { NO_USAGE } from '../model/budget.ts'
import type { Plan } from '../model/plan.ts'
import { filler, titleOf } from '../model/prose.ts'
import type { Definition, JournalRecord } from '../model/records.ts'
import type { Stamp } from './events.ts'

export type NewPlan = Pick<Plan, 'id' | 'actionFile' | 'project' | 'parent' | 'labels' | 'profile'> &
  Partial<Pick<Plan, 'applyRequest' | 'undoOf' | 'guards' | 'commands' | 'confined'>> & { definition: Definition }

/** A plan waiting in `strategize/queued`, and the records that its journal starts with. */
export function createPlan(given: NewPlan, stamp: Stamp): { plan: Plan; records: JournalRecord[] } {
  const { id, actionFile, project, parent, labels, profile, definition } = given
  const { action } = definition
  const plan: Plan = {
    id,
    action: action.name,
    title: titleOf(definition),
    actionFile,
    project,
    parent,
    labels,
    ...(given.guards?.length ? { guards: given.guards } : {}),
    profile,
    ...(given.confined && { confined: true }),
    ...(given.commands && { commands: given.commands }),
    ...(given.undoOf && { undoOf: given.undoOf }),
    budget: action.budget,
    usage: NO_USAGE,
    timestamps: {
      createdAt: stamp.at,
      updatedAt: stamp.at,
      strategizeStartedAt: null,
      strategizeCompletedAt: null,
      executeStartedAt: null,
      executeCompletedAt: null,
      applyStartedAt: null,
      appliedAt: null,
      cancelledAt: null,
    },
    phase: 'strategize',
    state: 'queued',
    substate: 'waiting',
    activity: null,
    attempt: 1,
    goal: { phase: 'strategize', stop: true },
    pausedFor: 'command',
    question: null,
    correction: null,
    hasChildren: false,
    awaitsChildren: false,
    confidence: null,
    totalSteps: 0,
    nextStep: 0,
    tries: 0,
    running: false,
    approved: false,
    epoch: 0,
    head: null,
    baseId: null,
    hasCheckpoint: false,
    rootDecisionId: stamp.id,
    checkout: { generation: 1, setUp: false },
    writing: null,
    validated: null,
    fixes: 0,
    applyRequest: given.applyRequest ?? { mode: { kind: 'commit' }, message: null },
    applyIntent: null,
    applied: null,
    retries: 0,
    retryAt: null,
    crashes: 0,
    error: null,
    hostDetails: {},
  }
  const root = { decisionId: stamp.id, parentId: null, checkpointId: null, decisionType: 'prompt_definition' } as const
  const chosenOption = filler(action, definition.args)(action.description) || action.name
  return {
    plan,
    records: [
      { type: 'plan.created', ...definition },
      { type: 'decision.created', ...root, question: 'What is this plan for?', chosenOption },
    ],
  }
}
