import { readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { COMMIT_FILES, world } from './world.ts'

/** Long paths make an index that is worth splitting out of few files. */
const DEEP = Array.from({ length: 3 }, () => 'd'.repeat(200)).join('/')
const FILES = {
  'a.txt': 'a\n',
  'b.txt': 'b\n',
  '.gitignore': '*.log\n',
  ...Object.fromEntries(Array.from({ length: 450 }, (_, index) => [`${DEEP}/${index}`, `${index}\n`])),
}

async function startLarge() {
  const plan = await world(COMMIT_FILES, FILES).start()
  const one = await plan.step('echo 1 > a.txt')
  const sharedIn = (folder) =>
    readdirSync(join(plan.checkout.path, folder))
      .filter((name) => name.startsWith('sharedindex.'))
      .map((name) => join(plan.checkout.path, folder, name))
  expect(sharedIn('../tracker')).toHaveLength(1)
  return { plan, one, sharedIn }
}

test('a split index sees every edit, however soon it comes and whoever looks', async () => {
  const { plan, sharedIn } = await startLarge()
  for (const digit of '2345') {
    plan.sh(`echo ${digit} > ${DEEP}/1`)
    expect(plan.sh(`git show ${await plan.checkout.peek(plan.revision.commit)}:${DEEP}/1`)).toBe(digit)
    expect(plan.sh(`git show ${(await plan.step('true')).commit}:${DEEP}/1`)).toBe(digit)
  }
  await plan.step(`rm -r ${DEEP}; echo new > c.txt`)
  expect(await plan.changed()).toHaveLength(452)
  expect(sharedIn('../tracker')).toHaveLength(1)
})

test('steps get a whole index, which shows the work as they left it after every restore', async () => {
  const { plan, one, sharedIn } = await startLarge()
  const two = await plan.step('echo 2 > b.txt; git add b.txt')
  for (const [revision, status] of [
    [one, ' M a.txt'],
    [{ commit: two.commit, base: one.commit }, ' M b.txt'],
    [two, ' M a.txt\nM  b.txt'],
    [plan.first, ''],
  ] as const) {
    await plan.restore(revision)
    expect(sharedIn('.git')).toEqual([])
    expect(readFileSync(join(plan.checkout.path, '.git', 'index'), 'latin1')).toContain(`${DEEP}/449`)
    expect(plan.sh('git status --porcelain')).toBe(status)
  }
})

test.each([
  ['removed', (file) => rmSync(file)],
  ['emptied', (file) => writeFileSync(file, '')],
])('a checkpoint and a restore go on when the shared part of the index is %s', async (_, harm) => {
  const { plan, one, sharedIn } = await startLarge()
  for (const file of sharedIn('../tracker')) harm(file)
  const two = await plan.step('echo 2 > b.txt')
  expect(await plan.changed()).toEqual(['modified a.txt', 'modified b.txt'])
  for (const file of sharedIn('../tracker')) harm(file)
  await plan.checkout.restore(one, two.commit)
  expect(['a.txt', 'b.txt'].map(plan.read)).toEqual(['1\n', 'b\n'])
})
