import { expect, test } from 'vitest'
import { until } from '../support/world.ts'
import { Shell } from './shell.ts'
import { inTerminal } from './terminal.ts'

const BASH = 'bash --norc --noprofile'

async function newest(world: Shell) {
  const { plans } = world.open()
  const plan = await plans.get((await plans.list()).plans[0].planId)
  const labels = async () => (await plan.checkpoints()).checkpoints.map(({ label }) => label)
  return { plan, labels }
}

test('a wrapped shell is checkpointed, outlives Ctrl-C and a rollback from inside, and its work is applied', async () => {
  const world = new Shell()
  const terminal = inTerminal(world, `planchart wrap --check 'test -e README.md' -m Greet -- ${BASH}`, { PS1: 'in> ' })
  await terminal.shows('in> ')
  const { labels } = await newest(world)
  terminal.type('test -t 0 -a -t 1 && mkdir -p a/b && echo hi > a/b/new\n')
  await until(async () => (await labels()).includes('Added a/b/new'))
  terminal.type('rm README.md; echo "$((1 + 1))nd"; sleep 60\n')
  await terminal.shows('2nd')
  terminal.type('\x03')
  await terminal.shows('in> ')
  terminal.type("planchart plan rollback 'Added a/b/new' --yes && cat README.md && exit\n")
  await terminal.shows('hello')
  await terminal.shows('Apply it to your project?')
  terminal.type('y\n')
  expect(await terminal.exitCode).toBe(0)
  expect(world.git('show', '--format=%s', '--name-only')).toBe('Greet\n\na/b/new')
})

test('Ctrl-C reaches a program that shares the wrapper’s process group, and a kill of the wrapper loses no file', async () => {
  const world = new Shell()
  const program = `trap 'echo caught > file; kill -KILL $PPID; exit' INT; echo ready; while :; do sleep 0.1; done`
  const terminal = inTerminal(world, `planchart wrap -- sh ${world.write('program', program, world.root)}`)
  await terminal.shows('ready')
  terminal.type('\x03')
  expect(await terminal.exitCode).toBe(128 + 9)
  await (await newest(world)).plan.apply()
  expect(world.read('file')).toBe('caught\n')
})

test('plan edit gives the editor the terminal, and after a mistake opens what was typed', async () => {
  const world = new Shell()
  const id = await world.ran(0, { steps: [{ name: 'one', run: 'true' }] }, '--plan-only')
  const editor = world.write('editor', 'printf "sed> "; read -r script; sed -i "$script" "$1"', world.root)
  const terminal = inTerminal(world, 'planchart plan edit', { VISUAL: `sh ${editor}` })
  await terminal.shows('sed> ')
  terminal.type('s/name: one/name: two/; s/run:/rum:/\n')
  await terminal.shows('line 6: steps[0].rum')
  terminal.type('y\n')
  await terminal.shows('sed> ')
  terminal.type('s/rum:/run:/\n')
  expect(await terminal.exitCode).toBe(0)
  expect((await world.json(0, 'plan', 'steps', id)).data.steps).toMatchObject([{ name: 'two', run: 'true' }])
})
