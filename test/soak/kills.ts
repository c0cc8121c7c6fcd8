import assert from 'node:assert/strict'
import { readFileSync, writeFileSync } from 'node:fs'
import fc from 'fast-check'
import type { PlanHandle, PlanView } from '../../index.ts'
import { type Files, readFiles, writeFiles } from '../simulator/files.ts'
import type { Tally } from '../simulator/simulation.ts'
import { type Ground, onFreshGround } from './ground.ts'
import { Killer } from './killer.ts'
import { aimAtUndo, clearOutside, MAKE, standing, takeUndos, UNDO } from './outside.ts'

/** Those that write. The others wait, or do nothing. */
const STEPS = [0, 2, 4]
const ROLLBACKS_PER_PLAN = 4
const MAX_COMMANDS_PER_PLAN = 200

// The log grows with every run, so a step that is repeated on top of its own work shows in the result.
const RUN = `echo $PLAN_STEP >> "$NOTES"; echo $PLAN_STEP >> log; mkdir -p $PLAN_STEP; echo new > $PLAN_STEP/file`
const RESULT: Files = { log: STEPS.join('\n'), ...Object.fromEntries(STEPS.map((step) => [`${step}/file`, 'new'])) }

const ACTIONS = {
  plain: [{ run: RUN }, { run: 'true' }, { run: RUN }, { run: 'true' }, { run: RUN }],
  durable: [
    { run: `${MAKE}; ${RUN}`, undo: UNDO },
    { sleep: '300ms' },
    { run: `${MAKE}; ${RUN}`, undo: UNDO },
    { waitFor: 'ci' },
    { run: `${MAKE}; ${RUN}`, undo: UNDO },
  ],
}

const hasUndos = ({ action }: PlanView) => action.endsWith('durable')

interface Round {
  ground: Ground
  plan: PlanHandle
  killer: Killer
  tally: Tally
  random: () => number
}

/** Runs one command under fire, and gives the plan as the next command will find it. */
async function attempt({ ground, plan, killer, tally }: Round, kind: string, verb: string, ...flags: string[]) {
  writeFileSync(ground.notes, '')
  const { sequence } = plan
  const aim = verb === 'rollback' && hasUndos(await plan.status()) ? aimAtUndo(ground) : undefined
  const isKilled = await killer.run(ground, kind, [verb, plan.id, ...flags], aim)
  const view = await plan.status()
  const events = (await plan.events()).events.filter((event) => event.sequence > sequence)
  const undone = events.filter(({ type }) => type === 'undo.completed').length
  const undos = takeUndos(ground).length
  assert.ok(undos - undone <= Number(isKilled), 'an undo ran, and was not journaled')
  const last = events.findLast(({ type }) => type === 'wait.opened' || type === 'call.recorded')
  const places = [undos > undone && 'kills in an undo', last?.type === 'wait.opened' && 'kills in a wait']
  const outcome = `${kind}: killed ${plan.sequence > sequence ? 'after' : 'before'} its first journal entry`
  for (const name of isKilled ? ['kills', outcome, ...places] : ['commands that ended first']) {
    if (name) tally[name] = (tally[name] ?? 0) + 1
  }
  assert.notEqual(view.state, 'processing', 'a dead owner went unnoticed')
  if (view.state === 'errored') assert.equal(view.errorDetails?.errorCategory, 'interrupted', String(view.errorMessage))
  return { view, isKilled }
}

async function execute(round: Round, before: PlanView) {
  const { view } = await (before.state === 'errored'
    ? attempt(round, 'execute', 'resume', '--yes')
    : before.waitingFor?.reason === 'signal'
      ? attempt(round, 'signal', 'signal', 'ci', '--run')
      : attempt(round, 'execute', 'execute'))
  const started = readFileSync(round.ground.notes, 'utf8').split('\n').filter(Boolean).map(Number)
  assert.ok(Math.min(...started) > before.lastCompletedStep, 'a finished step ran again')
  // A step starts only when the one before it has been acknowledged.
  assert.ok(
    view.lastCompletedStep >= Math.max(before.lastCompletedStep, ...started.map((step) => step - 1)),
    'a step was lost',
  )
  return view
}

async function rollBack(round: Round, before: PlanView) {
  // No rollback goes forward over a step that was undone.
  const targets = (await round.plan.checkpoints()).checkpoints.filter(
    ({ kind, superseded }) => kind !== 'partial' && !(hasUndos(before) && superseded),
  )
  assert.ok(
    targets.every(({ kind }) => kind !== 'manual'),
    'what a crash left was taken for an edit by hand',
  )
  const target = targets[Math.floor(round.random() * targets.length)] as (typeof targets)[number]
  const { view, isKilled } = await attempt(round, 'rollback', 'rollback', target.checkpointId, '--yes')
  const isUnmoved = isKilled && view.lastCheckpointId === before.lastCheckpointId
  const expected = isUnmoved
    ? [before.lastCheckpointId, before.lastCompletedStep]
    : [target.checkpointId, target.stepIndex ?? -1]
  assert.deepEqual([view.lastCheckpointId, view.lastCompletedStep], expected, 'a rollback landed in part')
  if (hasUndos(before) && !isKilled) {
    const finished = STEPS.filter((step) => step <= view.lastCompletedStep)
    assert.deepEqual(standing(round.ground), finished, 'a rollback must undo what it leaves, and no more')
  }
  return view
}

/** Takes one plan from its start to `applied`, with some rollbacks on the way and a user at work beside it. */
async function seeThrough(round: Round) {
  const { ground, plan, random } = round
  let view: PlanView = await plan.status()
  let rollbacks = 0
  clearOutside(ground)
  let own = readFiles(ground.project)
  for (let count = 0; view.state !== 'applied'; count++) {
    assert.ok(count < MAX_COMMANDS_PER_PLAN, `Plan ${plan.id} is stuck in ${view.phase}/${view.state}`)
    if (view.phase !== 'apply') assert.deepEqual(readFiles(ground.project), own, 'the project changed before apply')
    own = { ...own, 'README.md': `edit ${count}` }
    writeFiles(ground.project, { 'README.md': `edit ${count}` })

    const isComplete = view.phase === 'execute' && view.state === 'complete'
    if (
      rollbacks < ROLLBACKS_PER_PLAN &&
      view.lastCheckpointId &&
      (isComplete || random() < (hasUndos(view) ? (view.lastCompletedStep + 1) / 3 : 0.2 + rollbacks / 3))
    ) {
      rollbacks++
      view = await rollBack(round, view)
    } else if (isComplete) view = (await attempt(round, 'apply', 'apply', '--yes')).view
    else if (view.phase === 'apply') view = (await attempt(round, 'apply', 'resume', '--yes')).view
    else view = await execute(round, view)
  }
  assert.deepEqual(readFiles(ground.project), { ...own, ...RESULT })
  assert.deepEqual(standing(ground), hasUndos(view) ? STEPS : [], 'what is left outside')
  assert.equal(ground.git('log', `--grep=^Plan-Id: ${plan.id}`, '--format=%H'), view.applied?.commit, 'not one commit')
  assert.equal(ground.git('status', '--porcelain'), ' M README.md')
}

/** Sends the built CLI this many SIGKILLs, and checks the plan and the project after each. */
export function killRepeatedly(count: number, seed: number, onPlan: (tally: Tally) => void = () => {}) {
  const numbers = fc.sample(fc.noBias(fc.nat(9999)), { seed, numRuns: 10_007 })
  let drawn = 0
  const random = () => Number(numbers[drawn++ % numbers.length]) / 10_000
  const killer = new Killer(count, random)
  const tally: Tally = {}

  return onFreshGround(async (ground) => {
    const { actions, plans } = ground.runtime
    for (const [name, steps] of Object.entries(ACTIONS)) {
      await actions.create({ name, steps: steps.map((step, index) => ({ name: `step-${index}`, ...step })) })
    }
    for (let round = 0; !killer.isDone; round++) {
      const action = round % 2 === 0 ? 'durable' : 'plain'
      await seeThrough({ ground, plan: await plans.use(action, { projects: ['app'] }), killer, tally, random })
      tally['plans applied'] = (tally['plans applied'] ?? 0) + 1
      ground.git('rm', '-q', ...Object.keys(RESULT))
      ground.git('commit', '-qm', 'Clear the way')
      onPlan(tally)
    }
    // A kill just after an apply leaves its checkout to the next command, and no other has come.
    assert.deepEqual(await ground.runtime.recover(), { resumed: [], abandoned: [] })
    return tally
  })
}
