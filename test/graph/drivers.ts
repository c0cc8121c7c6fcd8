import assert from 'node:assert/strict'
import { cpSync, rmSync } from 'node:fs'
import { join } from 'node:path'
import { WorkError } from '../../machines/model/errors.ts'
import type { Model } from './model.ts'
import { KEY, type Rig } from './rig.ts'
import { ALLOWANCE, EXTRA_STEP, LABELS, type Label, STEPS } from './samples.ts'

/** How to bring a sample about in the real runtime. The model is as it was before the sample. */
interface Driver {
  /** For a command: the bare call on the plan's handle, which is also made wherever it should be refused. */
  call?: (rig: Rig, m: Model) => Promise<unknown>
  drive: (rig: Rig, m: Model) => Promise<unknown>
}

type Call = NonNullable<Driver['call']>

const starts = (call: Call): Driver => ({ call, drive: (rig, m) => rig.start(() => call(rig, m)) })
const stops = (call: Call): Driver => ({ call, drive: (rig, m) => rig.intervene(() => call(rig, m)) })
const notes = (call: Call): Driver => ({ call, drive: call })

const httpError = (status: number) => Object.assign(new Error(`The service said ${status}`), { status })

/** A child sees the edit once its parent has. */
async function editProject({ world, parent }: Rig, m: Model) {
  world.write('theirs.txt', `edit ${m.edits + 1}`)
  await parent?.sync()
}

async function rollBack({ plan }: Rig, m: Model, kind: 'base' | 'step') {
  const { checkpoints } = await plan.checkpoints()
  const target =
    kind === 'base'
      ? checkpoints.findLast((each) => each.kind === kind)
      : checkpoints.find((each) => each.kind === kind && !each.superseded)
  const { postRollbackState } = await plan.rollback(target?.checkpointId ?? '0'.repeat(26))
  const checkpointsRemaining = kind === 'base' ? 1 : m.lineage().findIndex((each) => each.kind === kind) + 1
  assert.deepEqual(postRollbackState, { phase: 'execute', state: 'queued', checkpointsRemaining })
}

async function correct({ plan }: Rig, m: Model, mode: 'revert' | 'append') {
  const { decisions } = await plan.tree()
  const ofSteps = decisions.filter(({ decisionType }) => decisionType === 'implementation_choice')
  assert.deepEqual(
    ofSteps.map(({ stepIndex }) => stepIndex),
    Array.from({ length: m.finished }, (_, index) => index),
    'Just the finished steps have live decisions',
  )
  return plan.correct((ofSteps.at(-1) ?? decisions[0]!).decisionId, { mode, guidance: m.words })
}

function finishStep(rig: Rig, tokens = 0) {
  rig.ctx.decide({ question: 'How?', choice: 'Like this' })
  rig.ctx.reportUsage({ tokens, cost: 1 })
  return rig.proceed()
}

const proceeds: Driver = { drive: (rig) => rig.proceed() }

const failsForAModel: Driver = { drive: (rig) => rig.asModel(() => rig.proceed(new Error('Tests fail'))) }

/** Gives the step at this distance from the next another input, or adds one if there is none. */
async function edit({ plan }: Rig, m: Model, offset: number) {
  const { steps } = await plan.unfinishedSteps()
  steps[offset] = { name: `edit-${m.interventions.length}`, ...steps[offset], input: m.interventions.length }
  return plan.edit(steps)
}

const followUp: Call = ({ plan }, m) => plan.prompt(m.words, { run: true })

export const DRIVERS: Record<Label, Driver> = {
  strategize: starts(({ plan }) => plan.strategize()),
  execute: starts(({ plan }) => plan.execute()),
  apply: starts(({ plan }) => plan.apply()),
  retry: starts(({ plan }) => plan.retry()),
  'retry --reload': starts(({ plan }) => plan.retry({ reload: true })),
  'retry --reload with a new step': {
    async drive(rig) {
      await rig.define({ steps: [...STEPS, EXTRA_STEP] })
      await rig.start(() => rig.plan.retry({ reload: true }))
      await rig.define({ steps: STEPS })
    },
  },
  resume: starts(({ plan }) => plan.resume()),
  recover: { drive: (rig) => rig.start(() => rig.runtime.recover()) },
  pause: stops(({ plan }) => plan.pause()),
  'pause --now': stops(({ plan }) => plan.pause({ now: true })),
  rollback: stops((rig, m) => rollBack(rig, m, 'base')),
  'rollback to a step': stops((rig, m) => rollBack(rig, m, 'step')),
  replan: stops(({ plan }) => plan.replan()),
  'correct --mode revert': stops((rig, m) => correct(rig, m, 'revert')),
  'correct --mode append': stops((rig, m) => correct(rig, m, 'append')),
  extend: notes(({ plan }, m) => plan.addSteps([{ name: `added-${m.steps}` }])),
  'edit the next step': notes((rig, m) => edit(rig, m, 0)),
  'edit a later step': { drive: (rig, m) => edit(rig, m, 1) },
  'edit the last step away': { drive: ({ plan }) => plan.edit([]) },
  validate: starts(({ plan }) => plan.validate()),
  checkpoint: notes(({ plan }) => plan.checkpoint({ label: 'good' })),
  prompt: notes(({ plan }, m) => plan.prompt(m.words)),
  'prompt --run': {
    call: followUp,
    drive: (rig, m) => (m.approval === 'asked' ? notes : starts)(followUp).drive(rig, m),
  },
  'use --key from a clone': {
    // The project's name is given to a copy, so only a plan that has followed its key still finds the files.
    async drive(rig) {
      const { world, runtime } = rig
      const copy = join(world.root, `copy-${(await rig.stored()).revision}`)
      cpSync(world.project, copy, { recursive: true })
      await runtime.projects.create({ name: 'app', path: copy }, { update: true })
      await runtime.projects.create({ name: 'clone', path: world.project }, { update: true })
      await runtime.plans.use(rig.action, { projects: ['clone'], key: KEY })
      assert.deepEqual((await rig.stored()).body.project?.moved, { from: copy, to: world.project })
    },
  },
  'apply --push': {
    async drive({ world, plan }) {
      const origin = join(world.root, 'origin.git')
      world.git('init', '-q', '--bare', origin)
      world.git('remote', 'add', 'origin', origin)
      const { applied } = await plan.apply({ push: true })
      assert.equal(world.git('--git-dir', origin, 'rev-parse', 'main'), applied?.commit)
    },
  },
  undo: {
    async drive({ plan }) {
      const { planId, undoOf } = await plan.undo({ execute: false })
      assert.deepEqual([undoOf, (await plan.status()).undoPlanId], [plan.id, planId])
    },
  },
  sync: {
    call: ({ plan }) => plan.sync(),
    async drive(rig, m) {
      await editProject(rig, m)
      return rig.plan.sync()
    },
  },
  cancel: stops(({ plan }) => plan.cancel()),
  signal: { drive: ({ plan }, m) => plan.signal(`go-${m.runs.length}`) },
  approve: { drive: (rig) => rig.start(() => rig.plan.approve()) },
  reject: { drive: (rig) => rig.start(() => rig.plan.reject()) },
  annotate: notes(({ plan }, m) => plan.updateErrorDetails({ [`note${Object.keys(m.hostKeys).length}`]: 1 })),

  ADMIT: {
    drive(rig) {
      rig.freeSlot()
      return rig.settle()
    },
  },
  CHECKED: { drive: (rig) => rig.proceed(undefined, 'backoff') },
  'CHECKED and refused': {
    async drive(rig) {
      await rig.runtime.actions.archive(rig.action)
      await rig.proceed()
      await rig.runtime.actions.restore(rig.action)
    },
  },
  STRATEGIZED: proceeds,
  PREPARED: proceeds,
  STEP_DONE: { drive: (rig) => finishStep(rig) },
  'STEP_DONE with a question': {
    drive(rig) {
      rig.ctx.requestInput('Which one?')
      return finishStep(rig)
    },
  },
  'STEP_DONE over budget': {
    async drive(rig, m) {
      await finishStep(rig, ALLOWANCE)
      // The plan keeps its own copy of the action, so this counts only after a reload.
      await rig.define({ maxTokens: m.tokens + 2 * ALLOWANCE })
    },
  },
  HOLD: {
    async drive(rig, m) {
      const child = { name: `child-${m.runs.length}`, action: await rig.defineHeldAction() }
      // The child passes the same points as its parent.
      await rig.freely(() => rig.inStep(() => rig.ctx.spawn([child])))
    },
  },
  'SUSPEND for a signal': { drive: (rig, m) => rig.inStep(() => rig.ctx.waitFor(`go-${m.runs.length}`)) },
  'SUSPEND for approval': { drive: (rig) => rig.inStep(() => rig.ctx.approval('go')) },
  DIVERGED: { drive: (rig) => rig.inStep(() => rig.ctx.once('first', () => 2, { input: 'another' })) },
  DROPPED: proceeds,
  FORGET: {
    // These plans have no strategist. test/runtime/calls.test.ts has one that makes calls.
    drive({ activity }) {
      activity.send({ type: 'FORGET', drop: { reason: 'its input differs' } })
      return activity.durable()
    },
  },
  UNDONE: proceeds,
  CHILD_DONE: {
    async drive(rig) {
      const { childPlans } = await rig.plan.status()
      const child = await rig.runtime.plans.get(childPlans.findLast(({ state }) => state === 'paused')!.planId)
      await rig.freely(() => child.resume())
    },
  },
  FIX: failsForAModel,
  'FIX with no attempt left': failsForAModel,
  EXECUTED: proceeds,
  FAILED: { drive: (rig) => rig.proceed(httpError(401)) },
  'FAILED for now': { drive: (rig) => rig.proceed(httpError(503), 'backoff') },
  'FAILED in one call': {
    async drive(rig) {
      if (rig.heldAt === 'validating') await rig.proceed()
      let calls = 0
      const failOnce = () => (calls++ === 0 ? Promise.reject(httpError(503)) : undefined)
      return rig.inStep(() => rig.ctx.call(failOnce).then(() => assert.equal(calls, 2)), 'backoff')
    },
  },
  'FAILED of a recorded failure': {
    drive: (rig) =>
      rig.inStep(() =>
        rig.ctx.once('bad', () => Promise.reject(httpError(401))).finally(() => rig.ctx.once('tidy', () => {})),
      ),
  },
  'FAILED to validate': {
    drive: (rig) => rig.proceedTo('validation').then(() => rig.proceed(new Error('Tests fail'))),
  },
  'FAILED to merge': {
    async drive(rig, { variant }) {
      if (!variant.hasProject || variant.isChild)
        return rig.proceed(new WorkError('merge_conflict', 'Both changed a file'))
      const rival = rig.world.write('step-0.txt', 'not what the plan wrote')
      await rig.proceed()
      rmSync(rival)
    },
  },
  WAKE: {
    async drive(rig) {
      await rig.clock.advance(await rig.clock.nextTimer())
      await rig.settle()
    },
  },
  LOCKED: proceeds,
  MERGED: proceeds,
  PASSED: {
    async drive(rig) {
      await rig.proceed()
      if (rig.heldAt === 'validation') await rig.proceed()
    },
  },
  WITHDRAW: { drive: (rig, m) => editProject(rig, m).then(() => rig.proceed()) },
  APPLIED: proceeds,
  RESTORED: proceeds,
  INTERRUPT: {
    async drive(rig) {
      const before = await rig.stored()
      await rig.killOwner()
      const { state, errorDetails } = await rig.plan.status()
      assert.deepEqual([state, errorDetails?.errorCategory], ['errored', 'interrupted'])
      assert.deepEqual(await rig.stored(), before, 'A reader wrote to the journal')
      // The next command records the interruption, and this one does nothing else.
      await rig.plan.updateErrorDetails({})
    },
  },
}

export const COMMANDS = LABELS.filter((label) => DRIVERS[label].call)
