import { execFileSync } from 'node:child_process'
import { chmodSync } from 'node:fs'
import { delimiter, dirname } from 'node:path'
import { expect, test, vi } from 'vitest'
import type { Actor } from '../../index.ts'
import { shellQuote } from '../../machines/model/shell-quote.ts'
import { BIN } from '../processes/built.ts'
import { checkpointOf, steps, World } from '../support/world.ts'

const COUNTER = `let count = 0
require('node:diagnostics_channel').subscribe('child_process', () => count++)
process.on('exit', () => console.log('started ' + count))`

/** Puts a git on the PATH that notes each of its starts. What it gives tells how many there were since last asked. */
function countGit(world: World) {
  const real = execFileSync('sh', ['-c', 'command -v git'], { encoding: 'utf8' }).trim()
  const script = `#!/bin/sh\necho git >> ${shellQuote(world.notes)}\nexec ${shellQuote(real)} "$@"\n`
  const shim = world.write('bin/git', script, world.root)
  chmodSync(shim, 0o755)
  vi.stubEnv('PATH', `${dirname(shim)}${delimiter}${process.env.PATH}`)
  let seen = 0
  return () => {
    const before = seen
    seen = world.noted().length
    return seen - before
  }
}

/** Runs a step for each number, which writes that many files. Counts the processes between one step and the next. */
async function runWriting(...files: number[]) {
  const world = new World()
  const started = countGit(world)
  const beforeStep: number[] = []
  const writer: Actor = {
    execute({ index }, { cwd }) {
      beforeStep.push(started())
      // An edit that keeps the size may take a closer look, depending on when in a second it falls.
      for (let file = 0; file < (files[index] ?? 0); file++) world.write(`${file}.txt`, '.'.repeat(index + 1), cwd)
    },
  }
  const named = [...files, 0].map((_, index) => ({ name: `step-${index}` }))
  const plan = await world.plan(world.open({ actors: { writer } }), { executionActor: 'writer', steps: named })
  expect(await plan.execute()).toMatchObject({ state: 'complete' })
  return { plan, started, perCheckpoint: beforeStep.slice(1) }
}

test('a checkpoint takes three git processes however many files changed, and one if none did', async () => {
  const { perCheckpoint } = await runWriting(1, 1, 50, 50, 0)
  expect(perCheckpoint).toEqual([3, 3, 3, 3, 1])
})

test('a rollback takes a few git processes', async () => {
  const { plan, started } = await runWriting(1, 1)
  const target = await checkpointOf(plan, 0)
  started()
  expect((await plan.rollback(target)).rollbackSummary.filesReverted).toBe(1)
  expect(started()).toBeLessThanOrEqual(8)
})

test('a one-step `run --apply` starts at most 36 processes, and each further step four', () => {
  const world = new World()
  const counter = world.write('counter.cjs', COUNTER, world.root)
  const processesOf = (...commands: string[]) => {
    const action = JSON.stringify({ name: `edit-${commands.length}`, description: 'Edit', steps: steps(...commands) })
    const argv = ['run', world.write('edit.json', action, world.root), '--apply', '--data-dir', world.dataDir]
    const output = execFileSync(process.execPath, ['-r', counter, BIN, ...argv], { cwd: world.project, stdio: 'pipe' })
    return Number(/started (\d+)/.exec(String(output))?.[1])
  }
  const edit = 'echo more >> notes.txt'
  processesOf(edit, edit)
  const one = processesOf(edit)
  expect(one).toBeLessThanOrEqual(36)
  expect(processesOf(edit, edit, edit, edit) - one).toBe(3 * 4)
  expect(world.read('notes.txt')).toBe('more\n'.repeat(7))
})

test('a plan with no project never starts git', async () => {
  const world = new World({ git: false })
  const started = countGit(world)
  const plan = await world.plan(world.open(), { steps: steps('echo one > file', 'true') }, { projects: [] })
  await plan.execute()
  await plan.rollback(await checkpointOf(plan, 0))
  await plan.execute()
  expect(await plan.apply()).toMatchObject({ state: 'applied' })
  expect(started()).toBe(0)
})
