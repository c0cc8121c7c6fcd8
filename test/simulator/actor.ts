import assert from 'node:assert/strict'
import { once } from 'node:events'
import { setTimeout as sleep } from 'node:timers/promises'
import type { ActiveStep, Actor, StepContext, StepInput, UndoContext } from '../../index.ts'
import { check, playParts, type Scene, write } from './calls.ts'
import { readFiles } from './files.ts'
import type { Try } from './moment.ts'
import type { Fate } from './scenario.ts'
import type { Simulation } from './simulation.ts'

export function newSteps(sim: Simulation, count = sim.scenario.shapes.length): StepInput[] {
  return sim.scenario.shapes.slice(0, count).map(({ kind, file, parts, hasUndo }) => {
    const name = sim.unique('step')
    const step = { name, input: file, ...(hasUndo && { actor: 'local/undoer' }) }
    sim.parts.set(name, parts)
    if (kind === 'plain') return step
    if (kind === 'approval' || kind === 'keepPartial') return { ...step, [kind]: true }
    return { name, children: { mode: kind, plans: ['left', 'right'].map((side) => ({ name: side, action: 'child' })) } }
  })
}

/** Holds what a step is given to the model. */
async function begin(sim: Simulation, step: ActiveStep, ctx: StepContext): Promise<Scene> {
  const [token, hasUndo] = [sim.unique('try'), step.actor === 'local/undoer']
  await check({ sim, ctx }, (model) => {
    model.start(step.name, ctx.idempotencyKey, hasUndo)
    if (step.approval) assert.ok(model.approved.has(step.name), 'a step ran without its approval')
    if (sim.scenario.hasProject) {
      const found = readFiles(ctx.cwd)
      // Which of its parent's checkpoints a child starts from depends on how its siblings are timed.
      if (model.parentId && !model.lastTry) model.now = { ...model.now, files: found, base: found }
      assert.deepEqual(found, model.now.files, `the files that ${step.name} was given`)
    }
    const { now } = model
    model.lastTry = {
      token,
      name: step.name,
      hasUndo,
      before: now,
      reached: now,
      files: now.files,
      settled: now.files,
      results: new Map(),
      mayCount: false,
      mayStay: !!step.keepPartial,
    }
    sim.tries.set(token, model.lastTry)
    sim.note('try', `${step.name} ${token}`)
  })
  return { sim, ctx, attempt: sim.tries.get(token) as Try }
}

/** Sends a command to the topmost plan while this step runs. If it stops the step, this gives its end. */
async function interrupt(sim: Simulation, fate: Fate, attempt: Try) {
  const { planId, pick, asides } = sim.call
  const [plan, model] = [await sim.host.plan(planId), await sim.follow(planId)]
  const aside = (result: Promise<unknown>) => {
    asides.push(result)
    return result.catch(() => {})
  }
  if (fate === 'pause') return void aside(plan.pause())
  if (fate === 'prompt') return aside(plan.prompt('Take care')).then(() => undefined)
  if (fate === 'signal') return aside(plan.signal('signal', sim.unique('payload'))).then(() => undefined)
  if (fate === 'close') return { ended: aside(sim.host.close()) }
  if (fate === 'cancel') return { ended: aside(plan.cancel()) }
  if (fate === 'replan') {
    model.askReplan()
    return { ended: aside(plan.replan()) }
  }
  if (fate === 'rollback') {
    const ids = [...model.checkpoints.keys()]
    const checkpointId = String(ids[pick % ids.length])
    model.askRollback(checkpointId)
    return { ended: aside(plan.rollback(checkpointId)) }
  }
  attempt.mayStay ||= fate === 'keep'
  return { ended: aside(plan.pause({ now: true, keep: fate === 'keep' })) }
}

const nextFate = (sim: Simulation) => (sim.call.planId && sim.fates.shift()) || 'succeed'

/** The fates that can also befall a call. */
async function meet({ sim, ctx, attempt }: Scene, fate: Fate, where: string) {
  const { call } = sim
  sim.note(`${where}: ${fate}`, attempt.token)
  if (fate === 'throw' || fate === 'transient') {
    call.isUpset = true
    throw Object.assign(new Error('A simulated failure'), fate === 'transient' && { status: 503 })
  }
  if (['succeed', 'delete', 'ask', 'add'].includes(fate) || call.asides.length > 0) return
  call.isUpset = true
  call.asides.push(Promise.resolve())
  const stop = await interrupt(sim, fate, attempt)
  if (!stop) await sleep(2)
  else if (!ctx.signal.aborted) await Promise.race([once(ctx.signal, 'abort'), stop.ended])
}

async function execute(sim: Simulation, step: ActiveStep, ctx: StepContext) {
  const scene = await begin(sim, step, ctx)
  const { attempt } = scene
  const { token } = attempt
  ctx.decide({ question: 'Which try is this?', choice: token })
  await playParts(scene, sim.parts.get(step.name) ?? [], () => meet(scene, nextFate(sim), 'in a call'))

  const [fate, isTopmost] = [nextFate(sim), ctx.planId === sim.call.planId]
  const shared = typeof step.input === 'string' && { [step.input]: token }
  write(scene, { [`made/${token}`]: token, ...shared, ...(fate === 'delete' && { 'old.txt': null }) })
  if (fate === 'ask' && isTopmost) ctx.requestInput('Go on?')
  if (fate === 'add' && isTopmost) ctx.addSteps(newSteps(sim, 1))
  await meet(scene, fate, 'in a step')
  attempt.mayCount = !ctx.signal.aborted
  return token
}

async function undo(sim: Simulation, { name }: ActiveStep, ctx: UndoContext) {
  const { planId, idempotencyKey: stepKey, output, calls } = ctx
  const end = await sim.witness(async () => {
    const own = await sim.follow(planId)
    const parent = own.parentId ? await sim.follow(own.parentId) : own
    const { undos, isCancelled } = own.isMerged ? parent : own
    if (ctx.signal.aborted) return undefined
    sim.note(`undo: ${ctx.reason}`, name)
    const files = sim.scenario.hasProject ? readFiles(ctx.cwd) : undefined
    const callKeys = calls.map(({ idempotencyKey }) => idempotencyKey)
    const run = { planId, step: name, stepKey, output, callKeys, files }
    if (!isCancelled) return undos.begin(run)
    const plans = await Promise.all(sim.planIds.map((id) => sim.follow(id)))
    const live = plans.filter((plan) => !plan.isCancelled && !plan.isCancelling)
    return undos.beginByFork(run, (deed) => live.some(({ inherited }) => inherited.includes(deed)))
  })
  if (!sim.undoFailures.shift()) return end?.()
  sim.call.isUpset = true
  sim.note('undo failed', name)
  throw new Error('A simulated failure')
}

export function actorsOf(sim: Simulation): Record<string, Actor> {
  const worker: Actor = { execute: (step, ctx) => execute(sim, step, ctx) }
  return {
    'local/actor': { ...worker, strategize: () => ({ steps: newSteps(sim) }) },
    'local/undoer': { ...worker, undo: (step, ctx) => undo(sim, step, ctx) },
  }
}
