import { statSync } from 'node:fs'
import { join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { expect, test } from 'vitest'
import { COMMIT_FILES, world } from './world.ts'

// A checkpoint passes over most files, and git compares times by the second. No edit may slip between the two.

const filesIn = (count) => Object.fromEntries(Array.from({ length: count }, (_, index) => [`d/${index}`, '0\n']))
const modeOf = (plan, path) => statSync(join(plan.checkout.path, path)).mode & 0o777

test.each([5, 600])('among %i files that were just checked out, no edit of the same size is missed', async (count) => {
  const plan = await world(COMMIT_FILES, filesIn(count)).start()
  for (const digit of [1, 2, 3]) {
    const before = plan.revision
    const { commit } = await plan.step(`echo ${digit} | tee d/0 > d/${digit}`)
    expect(plan.sh(`git show ${commit}:d/0 ${commit}:d/${digit}`)).toBe(`${digit}\n${digit}`)
    expect(plan.sh('git diff --name-only').split('\n')).toHaveLength(digit + 1)
    plan.sh('echo 9 > d/4')
    await plan.restore(before)
    expect([plan.read('d/0'), plan.read('d/4')]).toEqual([`${digit - 1}\n`, '0\n'])
    await plan.restore({ ...before, commit })
  }
})

test('once the files are old, a checkpoint still sees what git does not', async () => {
  const plan = await world(COMMIT_FILES, filesIn(8)).start()
  await sleep(2100)
  await plan.step('true')
  const plain = await plan.step('true')
  const usual = modeOf(plan, 'd/1')
  const states = []
  for (const script of [
    'chmod 600 d/1',
    'chmod 640 d/1',
    'echo 1 > d/2; chmod 600 d/2',
    'touch d/new; chmod 600 d/new',
  ]) {
    states.push(await plan.step(script))
  }
  const last = await plan.step('mkdir d/empty; mkfifo d/pipe; touch -r d/3 ../time; echo 3 > d/3; touch -r ../time d/3')
  expect(plan.warnings).toEqual([expect.stringContaining('d/pipe')])
  expect(new Set([plain, ...states, last].map(({ commit }) => commit)).size).toBe(6)

  await plan.restore(plain)
  expect([modeOf(plan, 'd/1'), modeOf(plan, 'd/2'), plan.read('d/3')]).toEqual([usual, usual, '0\n'])
  await plan.restore(last)
  expect(['d/1', 'd/2', 'd/new'].map((path) => modeOf(plan, path))).toEqual([0o640, 0o600, 0o600])
  expect([plan.read('d/3'), plan.sh('ls -d d/empty')]).toEqual(['3\n', 'd/empty'])
})
