import assert from 'node:assert/strict'
import { once } from 'node:events'
import { readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import fc from 'fast-check'
import type { PlanHandle } from '../../index.ts'
import { launch, PACKAGE } from '../processes/built.ts'
import { readFiles } from '../simulator/files.ts'
import { type Ground, onFreshGround } from './ground.ts'

type Mode = 'generate' | 'stream'

/** Alone, a host leaves a git command running. With its group, it takes that along in mid-write. */
type Kill = { afterMs: number; withGroup: boolean }

const KILLS_PER_RUN = 5

/** Gives whether it was killed, and how long it worked. If it was not killed, it must have succeeded. */
async function host({ env }: Ground, plan: PlanHandle, mode: Mode, kill: Kill | undefined) {
  const argv = [process.execPath, join(PACKAGE, 'test/soak/agent.mjs'), plan.id, mode]
  const { child, pid, done } = launch(argv, env, true)
  await Promise.race([once(child.stdout, 'data'), done])
  const startedAt = performance.now()
  const end = () => child.exitCode === null && process.kill(kill?.withGroup ? -pid : pid, 'SIGKILL')
  const timer = kill && setTimeout(end, kill.afterMs)
  const { code, signal, stderr } = await done
  clearTimeout(timer)
  if (signal !== 'SIGKILL') assert.deepEqual({ code, stderr }, { code: 0, stderr: '' })
  return { isKilled: signal === 'SIGKILL', workedMs: performance.now() - startedAt }
}

/** Takes one plan to `applied`, in as many processes as it needs. */
function run(mode: Mode, nextKill: (killsSoFar: number) => Kill | undefined) {
  return onFreshGround(async (ground) => {
    const { runtime, notes, project } = ground
    await runtime.actions.create({ name: 'job', executionActor: 'agent', steps: [{ name: 'Edit the pages' }] })
    const plan = await runtime.plans.use('job', { projects: ['app'] })
    let recorded: string[] = []
    for (let kills = 0, made = 0, killsInStep = 0; ; kills++) {
      writeFileSync(notes, '')
      const { isKilled, workedMs } = await host(ground, plan, mode, nextKill(kills))
      const calls = readFileSync(notes, 'utf8').split('\n').filter(Boolean)
      made += calls.length
      const repeated = calls.filter((id, index) => recorded.includes(id) || calls.indexOf(id) < index)
      assert.deepEqual(repeated, [], 'a recorded call must not be made again')

      const { events } = await plan.events()
      const countOf = (type: string) => events.filter((event) => event.type === type).length
      recorded = events.flatMap((event) => (event.type === 'call.recorded' ? [event.callId] : []))
      if (isKilled && countOf('step.started') > 0 && countOf('step.completed') === 0) killsInStep++
      if (isKilled) continue

      assert.equal((await plan.steps()).steps[0]?.output, 30, 'the agent must have had every result')
      assert.deepEqual(['wait.opened', 'calls.dropped'].map(countOf), [1, 0], 'it must ask once, and drop nothing')
      // A host that is killed once the plan is applied leaves its claim on it behind.
      assert.deepEqual(await runtime.recover(), { resumed: [], abandoned: [] })
      const { tokens } = (await plan.status()).usage
      return { outcome: { files: readFiles(project), recorded, tokens }, kills, killsInStep, made, workedMs }
    }
  })
}

/**
 * Kills a host whose `ToolLoopAgent` makes 30 tool calls that edit files, one of them after an approval. Every run
 * must end with the files, the recorded calls and the usage of one that was never killed.
 */
export async function killAgent(count: number, seed: number) {
  const numbers = fc.sample(fc.noBias(fc.nat(9999)), { seed, numRuns: 10_000 })
  let drawn = 0
  const random = () => Number(numbers[drawn++ % numbers.length]) / 10_000
  const clean = await run('generate', () => undefined)
  const tally = {
    kills: 0,
    'kills inside the step': 0,
    'calls cut short and made again': 0,
    'runs that were killed': 0,
  }
  while (tally.kills < count) {
    const left = count - tally.kills
    const mode = tally['runs that were killed'] % 2 === 0 ? 'stream' : 'generate'
    const { outcome, kills, killsInStep, made } = await run(mode, (soFar) =>
      soFar < left
        ? { afterMs: (random() * 2 * clean.workedMs) / KILLS_PER_RUN, withGroup: random() < 0.5 }
        : undefined,
    )
    assert.deepEqual(outcome, clean.outcome)
    assert.ok(made - clean.made <= kills, 'a kill must cost at most the one call in flight')
    tally.kills += kills
    tally['kills inside the step'] += killsInStep
    tally['calls cut short and made again'] += made - clean.made
    tally['runs that were killed'] += Math.min(kills, 1)
  }
  return tally
}
