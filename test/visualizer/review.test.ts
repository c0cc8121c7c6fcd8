import { chmodSync } from 'node:fs'
import { expect, test, vi } from 'vitest'
import type { Actor } from '../../index.ts'
import { at, steps, World } from '../support/world.ts'
import { served } from './client.ts'

const BARE_CI = { projects: [], automationProfile: 'ci' }
const STALE = { code: 'ILLEGAL_STATE', message: expect.stringContaining('have changed since they were reviewed') }

test('a fingerprint stands for the files, saved or not, and binds a diff, an apply and a retry', async () => {
  const world = new World()
  const plan = await world.plan(world.open(), { steps: steps('echo plan > README.md') })
  expect(await plan.review()).toEqual({ fingerprint: null, conflicts: [], apply: {}, appliesUnasked: false })
  const { sandboxPath } = await plan.execute()
  const bound = async () => ({ expectFiles: (await plan.review()).fingerprint })
  const first = await bound()
  chmodSync(`${sandboxPath}/README.md`, 0o600)
  const second = await bound()
  await expect(plan.diff(first)).rejects.toMatchObject(STALE)
  await expect(plan.apply(first)).rejects.toMatchObject(STALE)
  expect(await bound()).toEqual(second)

  world.write('README.md', 'project\n')
  world.commit()
  expect(at(await plan.apply({ ...second, message: 'Mine' }))).toBe('apply/constrained')
  await plan.sync()
  expect(await plan.review()).toMatchObject({ conflicts: ['README.md'], apply: { message: 'Mine' } })
  const marked = await bound()
  world.write('README.md', 'both\n', sandboxPath)
  expect((await plan.review()).conflicts).toEqual([])
  const mended = await bound()
  await expect(plan.retry(marked)).rejects.toMatchObject(STALE)
  expect(at(await plan.retry(mended))).toBe('apply/applied')
  expect(world.read('README.md')).toBe('both\n')
})

test('a review says whether carrying the plan on would apply it unasked', async () => {
  const world = new World({ git: false })
  const runtime = world.open()
  const unasked = async (step, options, reach?) => {
    const plan = await world.plan(runtime, { steps: [{ name: 'one', ...step }] }, { projects: [], ...options })
    await plan.execute(reach)
    await expect(plan.resume({ expectFiles: 'of other files' })).rejects.toMatchObject(STALE)
    return (await plan.review()).appliesUnasked
  }
  const [held, failing] = [{ run: 'true', approval: true }, { run: 'false' }]
  expect(await unasked(held, {})).toBe(false)
  expect(await unasked(held, {}, { through: 'apply' })).toBe(true)
  expect(await unasked(failing, {}, { through: 'apply' })).toBe(false)
  expect(await unasked(failing, { automationProfile: 'ci' })).toBe(true)
})

test("the page can have the files alone, one file's whole patch, or those that an apply was asked for", async () => {
  const { world, runtime, api } = await served({ git: true })
  const validations = [{ name: 'both', run: 'test -e big' }]
  const plan = await world.plan(runtime, { steps: steps('seq 150000 > big; echo a > small'), validations })
  await plan.execute()
  await plan.apply({ except: ['big'] })
  const { fingerprint } = await api(`plans/${plan.id}/review`)
  const diff = (query: string) => api(`plans/${plan.id}/diff?expectFiles=${fingerprint}&${query}`)
  expect(await diff('patch=no')).toMatchObject({ files: [{ additions: 150_000 }, { additions: 1 }], patch: '' })
  expect(await diff('path=big')).toMatchObject({ patch: expect.stringMatching(/\+150000\n$/), isCut: false })
  expect((await diff('asked')).files).toMatchObject([{ path: 'small' }])
})

test('with mayApply: false, whatever ends a wait stops a plan that was asked to go through apply', async () => {
  const world = new World({ git: false })
  const bot: Actor = { execute: (_step, ctx) => ctx.approval('go') }
  const asker: Actor = { execute: (_step, ctx) => ctx.requestInput('Which?') }
  const runtime = world.open({ actors: { bot, asker } })
  const ends = [
    [{ run: 'true', approval: true }, (plan, options) => plan.approve(options)],
    [{ actor: 'bot' }, (plan, options) => plan.reject(options)],
    [{ actor: 'asker' }, (plan, options) => plan.prompt('This', { run: true, ...options })],
    // It is another call that carries this one on, as a worker's would.
    [{ waitFor: { signal: 'ci' } }, (plan, options) => plan.signal('ci', null, options).then(() => plan.resume())],
  ] as const
  for (const [step, end] of ends) {
    const reached = []
    for (const options of [{ mayApply: false }, {}]) {
      const plan = await world.plan(runtime, { steps: [{ name: 'one', ...step }] }, BARE_CI)
      await plan.execute({ through: 'apply' })
      reached.push(at(await end(plan, options)))
    }
    expect(reached).toEqual(['execute/complete', 'apply/applied'])
  }
})

test.each([
  ['ci', 'execute/complete'],
  ['manual', 'strategize/complete'],
])('a retry in strategize that may not apply goes no further than the profile %s lets it', async (profile, place) => {
  const world = new World({ git: false })
  const strategize = vi
    .fn()
    .mockRejectedValueOnce(new Error('No idea'))
    .mockResolvedValue({ steps: steps('true') })
  const runtime = world.open({ actors: { thinker: { strategize } } })
  const plan = await world.plan(runtime, { strategyActor: 'thinker' }, { projects: [], automationProfile: profile })
  expect(at(await plan.strategize())).toBe('strategize/errored')
  expect(at(await plan.retry({ mayApply: false }))).toBe(place)
})
