import { expect, test } from 'vitest'
import type { StepInput } from '../../index.ts'
import { at, checkpointOf, World } from '../support/world.ts'

const noting = (name: string): StepInput => ({ name, run: `echo ${name} >> "$NOTES"` })
const failing = { name: 'bad', run: 'false' }

async function planOf(steps: StepInput[]) {
  const world = new World({ git: false })
  const runtime = world.open({ actors: { agent: { execute() {} } } })
  return { world, runtime, plan: await world.plan(runtime, { steps }, { projects: [] }) }
}

test('the steps of a strategy are dropped, moved, reworded and added, and that is a decision', async () => {
  const { world, plan } = await planOf(['a', 'b', 'c', 'd'].map(noting))
  await plan.strategize()
  const edited = await plan.edit([noting('c'), noting('a'), { ...noting('D'), name: 'd' }, noting('e')])
  expect([at(edited), edited.totalSteps, world.noted()]).toEqual(['strategize/complete', 4, []])
  expect((await plan.tree()).decisions.at(-1)).toMatchObject({
    decisionType: 'user_intervention',
    chosenOption: 'edit',
    rationale: 'Dropped: b. Added: e. Changed: d. Moved: c, a.',
  })
  await plan.execute()
  expect(world.noted()).toEqual(['c', 'a', 'D', 'e'])
})

test('steps that come back untouched, as text or as a list, change nothing', async () => {
  const children = { failFast: false, plans: [{ name: 'one', action: 'job', args: { camelCase: '1.10' } }] }
  const retry = { maxRetries: 0, initialDelay: 1500, maxDelay: '2h' }
  const { plan } = await planOf([
    { name: '1.10', run: 'true', env: { myName: 'no' }, cwd: 'a', timeout: '90s', retry, undo: '! false\n\n\n' },
    { name: 'a: #1', actor: 'agent', prompt: `  é ${'long '.repeat(40)}\r\n\ttab `, input: { keepMe: [1, '2', null] } },
    { name: 'nap', sleep: '36h', approval: true, keepPartial: true },
    { name: 'ci', waitFor: { signal: 'ci', timeout: '3d' } },
    { name: 'family', children },
    { name: 'last', run: '#!/bin/sh\necho\n', from: ['ci'] },
  ])
  await plan.strategize()
  const [{ steps, text }, { events }] = [await plan.unfinishedSteps(), await plan.events()]
  expect(text).toMatch(/ {4}max_retries: 0\n {4}initial_delay: 1500ms\n.*timeout: 90s\n/s)
  for (const same of [steps, text]) await plan.edit(same)
  expect((await plan.events()).events).toEqual(events)
})

test('a mistake is refused with its line, against the steps that have finished', async () => {
  const { plan } = await planOf([noting('a'), failing])
  await plan.execute()
  const text = '- name: a\n  run: "true"\n- name: b\n- name: c\n  run: x\n  from: [a, d]\n'
  await expect(plan.edit(text)).rejects.toThrow(
    /line 1: steps\[0].name must be unique: a finished step is "a".*\n.*line 3: steps\[1] needs "run".*\n.*line 6: steps\[2].from\[1] must be an earlier/,
  )
  await expect(plan.edit('steps: []')).rejects.toThrow('steps must be a list')
  expect(at(await plan.status())).toBe('execute/errored')
})

test('an edit of steps that have changed since they were read is refused', async () => {
  const { plan } = await planOf([noting('a'), failing])
  await plan.strategize()
  const { digest, steps } = await plan.unfinishedSteps()
  await plan.execute()
  await expect(plan.edit(steps.slice(1), { expect: digest })).rejects.toThrow('have changed since this edit was begun')
})

test('a held step stays held while later ones are edited, and asks anew once it is changed', async () => {
  const held = { ...noting('held'), approval: true }
  const { world, plan } = await planOf([held, noting('b')])
  const { waitingFor } = await plan.execute()
  expect((await plan.edit([held])).waitingFor).toEqual(waitingFor)
  await plan.edit([{ ...held, run: noting('other').run }])
  await expect(plan.approve({ request: waitingFor.requestId })).rejects.toThrow('is not waiting on request')
  expect((await plan.resume()).waitingFor.reason).toBe('approval')
  await plan.approve()
  expect(world.noted()).toEqual(['other'])
})

test('a sleep ends with its step', async () => {
  const { world, plan } = await planOf([{ name: 'nap', sleep: '1d' }])
  await plan.execute()
  await plan.edit([noting('awake')])
  expect([at(await plan.execute()), world.noted()]).toEqual(['execute/complete', ['awake']])
})

test('a started step with an undo leaves only after the rollback that undoes it', async () => {
  const { world, plan } = await planOf([{ ...failing, undo: noting('undone').run }])
  await plan.execute()
  const base = await checkpointOf(plan, -1)
  await expect(plan.edit([])).rejects.toThrow(`planchart plan rollback ${plan.id} ${base}`)
  await plan.rollback(base)
  await plan.edit([])
  expect([at(await plan.execute()), world.noted()]).toEqual(['execute/complete', ['undone']])
})

test('a reload leaves edited steps alone, and says so', async () => {
  const { world, runtime, plan } = await planOf([noting('a'), noting('b')])
  await plan.strategize()
  await plan.edit([noting('b'), failing])
  await plan.execute()
  await runtime.actions.create({ name: 'job', steps: [noting('c')] }, { update: true })
  const { warnings, state } = await plan.retry({ reload: true })
  expect([state, world.noted()]).toEqual(['errored', ['b']])
  expect(warnings.join()).toContain(`keeps its own, which were edited. Change them with planchart plan edit ${plan.id}`)
})
