import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { existsSync, readdirSync, readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import type { Actor, PlanHandle, Runtime } from '../../index.ts'
import { levelStore } from '../../store/level/index.ts'
import { latch, steps, type World } from '../support/world.ts'

export const idsOf = (plans: { planId: string }[]) => plans.map(({ planId }) => planId)

export const listed = async (runtime: Runtime) => idsOf((await runtime.plans.list()).plans).reverse()

export function namesIn(world: World, folder: string) {
  const path = join(world.dataDir, folder)
  return existsSync(path) ? readdirSync(path) : []
}

export async function executed(world: World, runtime: Runtime, ...commands: string[]) {
  const plan = await world.plan(runtime, { steps: steps(...commands) })
  await plan.execute()
  return plan
}

export async function applied(world: World, runtime: Runtime, command = 'echo done | tee -a done') {
  const plan = await executed(world, runtime, command)
  await plan.apply()
  return plan
}

export const sandboxOf = async (plan: PlanHandle) => (await plan.status()).sandboxPath

/** A plan that is held in the second of its three steps, each of which writes a file. */
export async function running(world: World) {
  const [reached, release] = [latch(), latch()]
  const execute: Actor['execute'] = async (step, ctx) => {
    world.write(step.name, 'x', ctx.cwd)
    if (step.name !== 'two') return
    reached.open()
    await release.opened
  }
  const actors = { doer: { execute } }
  const owner = world.open({ actors })
  const plan = await world.plan(owner, {
    executionActor: 'doer',
    steps: [{ name: 'one' }, { name: 'two' }, { name: 'three' }],
  })
  const result = plan.execute()
  await reached.opened
  return { owner, actors, plan, result, release: release.open }
}

/** A hook that throws the first time that it reaches the point. */
export function failOnceAt(point: string) {
  let hasFailed = false
  return (reached: string) => {
    if (reached !== point || hasFailed) return
    hasFailed = true
    throw new Error(`Failed at ${point}`)
  }
}

/** Runs a command on a plan in a process of its own, which is killed the nth time that it reaches the fault point. */
export async function killedAt(world: World, point: string, planId: string, verb: string, nth = 1) {
  const runtime = new URL('../../dist/actors/api/runtime.js', import.meta.url).href
  const script = `
    const [url, dataDir, point, planId, verb, nth] = process.argv.slice(1)
    let count = 0
    const fault = (reached) => reached === point && ++count === Number(nth) && process.kill(process.pid, 'SIGKILL')
    const plan = await (await import(url)).openRuntime({ dataDir, thread: false }, { fault }).plans.get(planId)
    await plan[verb]()`
  const args = ['--input-type=module', '-e', script, runtime, world.dataDir, point, planId, verb, String(nth)]
  const [, signal] = await once(spawn(process.execPath, args, { stdio: 'inherit' }), 'exit')
  if (signal !== 'SIGKILL') throw new Error(`${verb} never reached ${point}`)
}

/** Flips a bit in every copy of this text in the journal. No runtime may have it open. */
export function spoil(world: World, text: string) {
  for (const name of namesIn(world, 'journal').filter((each) => each.endsWith('.ldb'))) {
    const file = join(world.dataDir, 'journal', name)
    const bytes = readFileSync(file)
    for (let at = bytes.indexOf(text); at >= 0; at = bytes.indexOf(text, at + 1)) bytes[at]! ^= 1
    writeFileSync(file, bytes)
  }
}

/** Three plans with no project: one sound, one whose record is damaged, and one whose first event is. */
export async function withDamage(world: World) {
  const runtime = world.open()
  const make = (description: string, labels = {}) => world.plan(runtime, { description }, { projects: [], labels })
  const [sound, record, event] = [
    await make('Sound'),
    await make('Any', { a: 'spoil-record' }),
    await make('spoil-event'),
  ]
  await runtime.actions.create({ name: 'job', description: 'A job' }, { update: true })
  await runtime.close()
  spoil(world, '"a":"spoil-record')
  spoil(world, '"chosenOption":"spoil-event')
  return { sound: sound.id, record: record.id, event: event.id }
}

/** A store that, besides what is true, reports damage that belongs to no plan. */
export function storeWithLoss(world: World) {
  const store = levelStore(world.dataDir, { thread: false })
  return Object.assign(store, { verify: async () => [{ planId: null, message: '90 bytes cannot be read.' }] })
}
