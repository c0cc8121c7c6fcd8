import { readdirSync, renameSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { GIT_FAULT_POINTS } from '../../store/git/fault-points.ts'
import { Site } from '../processes/site.ts'
import { at, steps } from '../support/world.ts'

async function killedAt(dieAt: string) {
  const site = new Site()
  const runtime = site.open()
  const plan = await site.plan(runtime, { steps: steps('echo new > a; echo new > b; rm README.md') })
  await plan.execute()
  await site.crash({ planId: plan.id, method: 'apply', dieAt })
  return { site, runtime, plan }
}

test.each(['apply.working', ...GIT_FAULT_POINTS.filter((point) => point.startsWith('apply.'))])(
  'an apply that is killed at %s lands once, beside what the user has done since',
  async (dieAt) => {
    const { site, plan } = await killedAt(dieAt)
    expect(at(await plan.status())).toBe('apply/errored')
    site.write('mine', 'since\n')

    const { applied } = await plan.resume()
    expect(['a', 'b', 'README.md', 'mine'].map((file) => site.read(file))).toEqual(['new\n', 'new\n', null, 'since\n'])
    expect([site.git('rev-list', 'HEAD~..'), site.git('rev-list', '--count', 'HEAD')]).toEqual([applied?.commit, '2'])
    expect(site.git('status', '--porcelain')).toBe('?? mine')
    expect(readdirSync(join(site.project, '.git')).filter((name) => /planchart|lock/.test(name))).toEqual([])
  },
)

test('a half-written file that the user has edited since is left alone and named, and the rest is undone', async () => {
  const { site, plan } = await killedAt('apply.wrote-files')
  site.write('a', 'mine\n')
  const { data, said } = await site.json(4, 'plan', 'resume', plan.id, '--yes')
  expect([at(data), said]).toEqual(['apply/constrained', expect.stringContaining('which you have changed since')])
  expect([site.read('a'), site.git('status', '--porcelain')]).toEqual(['mine\n', '?? a'])
})

test('an edit on top of an apply that was killed after its commit stays an uncommitted edit', async () => {
  const { site, runtime, plan } = await killedAt('apply.moved-branch')
  site.write('a', 'mine\n')
  await runtime.recover()
  expect([at(await plan.status()), site.read('a')]).toEqual(['apply/applied', 'mine\n'])
  expect(site.git('status', '--porcelain')).toBe(' M a')
})

test('a half-written apply stays open while its project is away, and is given up only on purpose', async () => {
  const { site, runtime, plan } = await killedAt('apply.wrote-files')
  renameSync(site.project, `${site.project}-away`)
  const refusal = { code: 'ILLEGAL_STATE', message: expect.stringMatching(/Put it back.*project delete/) }
  for (const move of ['resume', 'replan', 'cancel'] as const) await expect(plan[move]()).rejects.toMatchObject(refusal)
  renameSync(`${site.project}-away`, site.project)
  expect([at(await plan.resume()), site.git('status', '--porcelain')]).toEqual(['apply/applied', ''])

  const other = await site.plan(runtime, { steps: steps('echo new > c') })
  await other.execute()
  await site.crash({ planId: other.id, method: 'apply', dieAt: 'apply.wrote-files' })
  await runtime.projects.delete('app')
  const { state, warnings } = await other.cancel()
  expect([state, warnings[0]]).toEqual(['cancelled', expect.stringMatching(/partly written/)])
})

test('cancelling undoes a half-written apply', async () => {
  const { site, plan } = await killedAt('apply.wrote-files')
  expect([at(await plan.cancel()), site.git('status', '--porcelain')]).toEqual(['apply/cancelled', ''])
})

test("a new plan does not start from another's half-written apply", async () => {
  const { site, runtime, plan } = await killedAt('apply.wrote-files')
  const next = await site.plan(runtime, { name: 'next', steps: steps('ls > listing') })
  await next.execute()
  await next.apply()
  expect([site.read('listing'), at(await plan.status())]).toEqual(['README.md\nlisting\n', 'apply/errored'])
})
