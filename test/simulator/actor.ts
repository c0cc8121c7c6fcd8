import assert from 'node:assert/strict'
import { once } from 'node:events'
import { setTimeout as sleep } from 'node:timers/promises'
import type { ActiveStep, Actor, StepContext, StepInput } from '../../index.ts'
import { type Edits, edited, readFiles, writeFiles } from './files.ts'
import type { Try } from './model.ts'
import type { Fate } from './scenario.ts'
import type { Simulation } from './simulation.ts'

export function newSteps(sim: Simulation, count = sim.scenario.shapes.length): StepInput[] {
  return sim.scenario.shapes.slice(0, count).map(({ kind, file }) => {
    const name = sim.unique('step')
    if (kind === 'plain') return { name, input: file }
    if (kind === 'approval' || kind === 'keepPartial') return { name, input: file, [kind]: true }
    return { name, children: { mode: kind, plans: ['left', 'right'].map((side) => ({ name: side, action: 'child' })) } }
  })
}

/** Holds what a step is given to the model, and does the step's writing. */
async function begin(sim: Simulation, step: ActiveStep, ctx: StepContext, fate: Fate) {
  const { hasProject } = sim.scenario
  const model = await sim.follow(ctx.planId)
  if (ctx.signal.aborted) return undefined
  model.start(step.name, ctx.idempotencyKey)
  if (step.approval) assert.ok(model.approved.has(step.name), 'a step ran without its approval')
  const token = sim.unique('try')
  const shared = typeof step.input === 'string' ? { [step.input]: token } : {}
  const edits: Edits = hasProject ? { [`made/${token}`]: token, ...shared } : {}
  const all = fate === 'delete' && hasProject ? { ...edits, 'old.txt': null } : edits
  if (hasProject) {
    const found = readFiles(ctx.cwd)
    // Which of its parent's checkpoints a child starts from depends on how its siblings are timed.
    if (model.isChild && !model.lastTry) model.now = { ...model.now, files: found, base: found }
    assert.deepEqual(found, model.now.files, `the files that ${step.name} was given`)
    writeFiles(ctx.cwd, all)
  }
  const files = edited(model.now.files, all)
  const attempt: Try = {
    token,
    name: step.name,
    before: model.now,
    files,
    mayCount: false,
    mayStay: !!step.keepPartial,
  }
  sim.tries.set(token, (model.lastTry = attempt))
  sim.note(`try: ${fate}`, `${step.name} ${token}`)
  return attempt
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

async function execute(sim: Simulation, step: ActiveStep, ctx: StepContext) {
  const { call } = sim
  const fate = (call.planId && sim.fates.shift()) || 'succeed'
  const attempt = await begin(sim, step, ctx, fate).catch((error) => void sim.violations.push(error))
  if (!attempt) throw new Error('The step could not begin')
  ctx.decide({ question: 'Which try is this?', choice: attempt.token })
  const isTopmost = ctx.planId === call.planId

  if (fate === 'throw' || fate === 'transient') {
    call.isUpset = true
    throw Object.assign(new Error('A simulated failure'), fate === 'transient' && { status: 503 })
  }
  if (fate === 'ask' && isTopmost) ctx.requestInput('Go on?')
  else if (fate === 'add' && isTopmost) ctx.addSteps(newSteps(sim, 1))
  else if (!['succeed', 'delete', 'ask', 'add'].includes(fate) && call.asides.length === 0) {
    call.isUpset = true
    call.asides.push(Promise.resolve())
    const stop = await interrupt(sim, fate, attempt)
    if (!stop) await sleep(2)
    else if (!ctx.signal.aborted) await Promise.race([once(ctx.signal, 'abort'), stop.ended])
  }
  attempt.mayCount = !ctx.signal.aborted
  return attempt.token
}

export function actorOf(sim: Simulation): Actor {
  return { strategize: () => ({ steps: newSteps(sim) }), execute: (step, ctx) => execute(sim, step, ctx) }
}
