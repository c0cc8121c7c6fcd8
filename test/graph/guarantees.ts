import assert from 'node:assert/strict'
import { existsSync, readdirSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import type { ErrorsReport } from '../../actors/api/reports.ts'
import type { JournalEvent } from '../../machines/model/records.ts'
import type { PlanView } from '../../machines/plan/view.ts'
import { EXPECTATIONS } from './expectations.ts'
import type { Files, Model } from './model.ts'
import type { Rig } from './rig.ts'
import type { Label } from './samples.ts'

const GUARDS = ['action', 'actors', 'tools', 'policy', 'rollback', 'resources', 'validations']
const NO_ADVICE = { recoveryAction: null, recoveryCommand: null, recoveryHint: null }

/** All that can be seen of a plan from outside. Events that are known already are not read again. */
export async function observe(rig: Rig, m: Model, known: JournalEvent[] = []) {
  const { plan, world } = rig
  const [stored, view, errors, { checkpoints }, news] = await Promise.all([
    rig.stored(),
    plan.status(),
    plan.errors(),
    plan.checkpoints(),
    rig.eventsAfter(known.length),
  ])
  const disk = m.variant.hasProject && {
    sandbox: view.sandboxPath === null || m.is('restoring') ? null : filesIn(view.sandboxPath),
    project: filesIn(rig.target),
    git: ['HEAD', 'config', 'index', 'refs/heads/main'].map((file) => world.read(join('.git', file))),
    refs: readdirSync(join(world.project, '.git/refs'), { recursive: true }),
  }
  return { stored, view, errors, checkpoints, events: [...known, ...news], disk, runs: [...rig.runs] }
}

export type Sight = Awaited<ReturnType<typeof observe>>

function filesIn(folder: string): Files {
  const names = readdirSync(folder).filter((name) => name !== '.git')
  return Object.fromEntries(names.map((name) => [name, readFileSync(join(folder, name), 'utf8')]))
}

const only = <Type extends string>(events: JournalEvent[], type: Type) =>
  events.filter((event): event is Extract<JournalEvent, { type: Type }> => event.type === type)

/** Numbers the values so that equal ones, and only those, get the same number. */
const pattern = (values: string[]) => values.map((value) => values.indexOf(value))

function isWhereItShouldBe({ view, stored: { body } }: Sight, m: Model) {
  assert.deepEqual([body.phase, body.substate ?? body.state, view.activity], [m.phase, m.spot, m.activity])
  const { phase, state, attempt, totalSteps, lastCompletedStep } = view
  assert.deepEqual(
    { phase, state, attempt, totalSteps, lastCompletedStep },
    { phase: m.phase, state: m.state, attempt: m.attempt, totalSteps: m.steps, lastCompletedStep: m.finished - 1 },
  )
}

function saysWhatItWaitsFor({ view, events }: Sight, m: Model) {
  const atRest = m.approval === 'asked' ? 'approval' : (m.awaits ?? 'command')
  const reason = m.is('starting') ? 'slot' : m.isAtWork || m.isFinal ? undefined : atRest
  const step =
    reason === 'answer'
      ? m.finished - 1
      : ['approval', 'children', 'signal'].includes(String(reason))
        ? m.finished
        : null
  const question = reason === 'answer' ? 'Which one?' : null
  const said = view.waitingFor
  assert.deepEqual(
    said && { reason: said.reason, question: said.question, step: said.step },
    reason ? { reason, question, step } : null,
  )
  if (question) assert.equal(only(events, 'input.requested').at(-1)?.question, question)
}

function givesNothingBack({ view: { usage, budget } }: Sight, m: Model) {
  assert.deepEqual([usage.tokens, usage.cost ?? 0, budget.maxTokens], [m.tokens, m.cost, m.maxTokens])
}

function offersALegalWayOn(view: PlanView, { recoveryHints }: ErrorsReport, m: Model) {
  const { planId, childPlans } = view
  const nextCommands = [...view.nextCommands]
  const held = childPlans.find(({ state }) => state === 'paused')
  if (m.awaits === 'children' && (m.hasHeldChild || held)) {
    assert.deepEqual(nextCommands.shift()?.split(' ').slice(2, 4), ['resume', held?.planId], 'The child comes first')
  }
  assert.equal(nextCommands.length > 0, !m.isFinal && !m.is('committing'), 'Only a plan that can move has commands')
  assert.equal(recoveryHints.length > 0, m.is('errored', 'constrained'), 'Only a plan that has failed has hints')
  for (const command of [...nextCommands, ...recoveryHints.map(({ cliCommand }) => cliCommand)]) {
    const [, , verb, id, ...rest] = command.split(' ')
    const flags = rest.filter((word) => word === '--reload' || (word === '--run' && verb === 'prompt'))
    const { from, idle } = EXPECTATIONS[[verb, ...flags].join(' ') as Label]
    assert.equal(id, planId)
    // A resume is what ends a wait that has timed out.
    if (m.awaits === 'signal' && verb === 'resume') continue
    assert.ok(from(m) && !idle?.(m), `"${command}" is offered in ${m.place}`)
  }
}

function journalsEveryMove({ events }: Sight, m: Model) {
  assert.deepEqual(
    only(events, 'plan.state_changed').map(({ from, to }) => [from, to]),
    m.positions.slice(1).map((to, index) => [m.positions[index], to]),
  )
  const decisions = only(events, 'decision.created').filter(({ decisionType }) => decisionType === 'user_intervention')
  assert.deepEqual(
    decisions.map(({ chosenOption }) => chosenOption),
    m.interventions,
  )
  const warnings = only(events, 'plan.warning').filter(({ message }) => message.includes('side effects'))
  assert.equal(warnings.length, m.warnings, 'Leaving errored in execute or apply warns of side effects')
}

function cameThroughTheGate({ events, view }: Sight, before: Sight, m: Model) {
  const news = events.slice(before.events.length)
  const entry = only(news, 'plan.state_changed').find(({ to }) => to.endsWith('/processing'))
  if (!entry) return
  const checks = only(news, 'preflight.checked').flatMap((event) => event.checks)
  assert.deepEqual(
    checks.map(({ name, passed }) => passed && name),
    GUARDS,
  )
  assert.equal(only(news, 'invariant.reconciled').length, 1)
  assert.equal(only(news, 'decision.created').length, 1)
  assert.equal(view.timestamps[`${m.phase}StartedAt`], entry.at)
  assert.notEqual(entry.at, before.view.timestamps[`${m.phase}StartedAt`])
}

function runsNoFinishedStepAgain({ runs }: Sight, m: Model) {
  assert.deepEqual(
    runs.map(({ step, guidance }) => ({ step, guidance })),
    m.runs.map(({ step, guidance }) => ({ step, guidance })),
  )
  assert.deepEqual(pattern(runs.map(({ key }) => key)), pattern(m.runs.map(({ step, era }) => `${step} ${era}`)))
}

function onlyAddsErrors({ errors: { errors, errorDetails }, view, stored }: Sight, before: Sight, m: Model) {
  // What has happened stays, but the advice to sync ends with the sync.
  const advice = stored.body.isSynced === before.stored.body.isSynced ? {} : NO_ADVICE
  const lasting = (some: typeof errors) => some.map((error) => ({ ...error, ...advice }))
  assert.deepEqual(lasting(errors.slice(0, before.errors.errors.length)), lasting(before.errors.errors))
  assert.deepEqual(
    errors.map(({ errorCategory, errorPhase, retryCount }) => ({ errorCategory, errorPhase, retryCount })),
    m.errors,
  )
  const latest = errors.at(-1)
  for (const key of ['recoveryHint', 'recoveryCommand', 'message', 'exceptionType', 'traceback'] as const) {
    assert.ok(!latest || latest[key], `The error has no ${key}`)
  }
  assert.deepEqual(errorDetails ?? {}, { ...latest, ...m.hostKeys })
  assert.deepEqual(view.errorDetails, errorDetails)
  assert.equal(view.errorMessage, m.is('errored', 'constrained') ? latest?.message : null)
}

function keepsEveryCheckpoint({ checkpoints, events, view }: Sight, m: Model) {
  const births = only(events, 'checkpoint.created')
  const whole = checkpoints.filter(({ kind }, index) => kind !== 'partial' || !births[index]?.superseded)
  const live = m.lineage()
  assert.deepEqual(
    whole.map(({ kind, superseded, sandboxRef }) => ({ kind, superseded, hasFiles: sandboxRef !== null })),
    m.checkpoints.map((each) => ({
      kind: each.kind,
      superseded: !live.includes(each),
      hasFiles: m.variant.hasProject,
    })),
  )
  assert.equal(view.lastCheckpointId, m.head && whole[m.checkpoints.indexOf(m.head)]?.checkpointId)
  if (!m.isAtWork && !m.activity)
    assert.equal(checkpoints.length - whole.length, m.partials, 'What a stopped step left is saved')
}

function hasTheRightFiles({ disk }: Sight, before: Sight, m: Model) {
  if (!disk || !before.disk) return
  assert.deepEqual(disk.project, m.project)
  if (!m.is('applied') || m.variant.isChild)
    assert.deepEqual([disk.git, disk.refs], [before.disk.git, before.disk.refs])

  if (m.isFinal) assert.ok(!existsSync(before.view.sandboxPath ?? ''), 'The sandbox outlives the plan')
  else if (m.isRunning) assert.deepEqual(disk.sandbox, { ...m.head?.files, ...m.written })
  else if (!m.isAtWork && !m.activity) assert.deepEqual(disk.sandbox, m.head?.files ?? null)
}

export function checkGuarantees(now: Sight, before: Sight, m: Model) {
  isWhereItShouldBe(now, m)
  saysWhatItWaitsFor(now, m)
  givesNothingBack(now, m)
  offersALegalWayOn(now.view, now.errors, m)
  journalsEveryMove(now, m)
  cameThroughTheGate(now, before, m)
  runsNoFinishedStepAgain(now, m)
  onlyAddsErrors(now, before, m)
  keepsEveryCheckpoint(now, m)
  hasTheRightFiles(now, before, m)
}
