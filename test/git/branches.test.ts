import { expect, test } from 'vitest'
import { COMMIT_FILES, contents, LINES, MESSAGE, world } from './world.ts'

const BRANCH = { kind: 'branch', name: 'fix/it' }
const outsideRefs = (w) => contents(w.path, ['objects', 'refs', 'logs'])
const publish = (w, plan, name = 'draft') => plan.repository.publish(plan.revision, w.project(), name, MESSAGE)

test("a branch holds only the plan's changes, and the checkout is left alone even while it is locked", async () => {
  const w = world(`${COMMIT_FILES}; echo mine >> a.txt; echo mine > mine.txt; touch .git/index.lock`)
  const plan = await w.start()
  await plan.step('{ echo plan; cat a.txt; } > x; mv x a.txt')
  const before = outsideRefs(w)
  expect((await plan.prepare(BRANCH)).sameTree).toBe(false)
  expect(await plan.apply(BRANCH)).toMatchObject({
    branch: 'fix/it',
    commit: w.sh('git rev-parse fix/it'),
    filesChanged: 1,
  })
  expect(w.sh('git diff --name-only main fix/it; git show fix/it:a.txt')).toBe(`a.txt\nplan\n${LINES.trim()}`)
  expect(outsideRefs(w)).toEqual(before)
})

test('a branch can be the first commit, and no branch is made for no change', async () => {
  const w = world('git init -q -b main')
  const plan = await w.start()
  expect(await plan.apply(BRANCH)).toMatchObject({
    branch: null,
    commit: null,
    warnings: [expect.stringMatching(/not made/)],
  })
  await plan.step('echo 1 > one.txt')
  await plan.apply(BRANCH)
  await publish(w, plan)
  expect(w.sh('git ls-tree --name-only fix/it; git ls-tree --name-only draft')).toBe('one.txt\none.txt')
})

test('a branch that appears after the apply was prepared is not moved', async () => {
  const w = world()
  const plan = await w.start()
  await plan.step('echo 1 > one.txt')
  const { intent } = await plan.prepare(BRANCH)
  w.sh('git branch fix/it')
  expect(await plan.repository.writeApply(intent, w.project())).toBe('moved')
  await expect(plan.prepare(BRANCH)).rejects.toMatchObject({
    category: 'resource',
    message: expect.stringMatching(/already/),
  })
})

test('changes that build on uncommitted work cannot go on a branch', async () => {
  const w = world(`${COMMIT_FILES}; echo mine > b.txt`)
  const plan = await w.start()
  await plan.step('echo plan > b.txt')
  expect(await plan.prepare(BRANCH)).toEqual({ conflicts: ['b.txt'], ignoredInTheWay: [], uncommitted: ['b.txt'] })
  await expect(publish(w, plan)).rejects.toMatchObject({
    code: 'ILLEGAL_STATE',
    message: expect.stringContaining('b.txt'),
  })
})

test('names that are not valid or not free are refused', async () => {
  const w = world(`${COMMIT_FILES}; git branch a/b`)
  const check = (name) => w.repository().checkBranch(name, w.project())
  for (const name of ['', '-f', 'HEAD', 'a b', 'a..b', '@{-1}', 'x\0']) {
    await expect(check(name)).rejects.toMatchObject({ code: 'INVALID_INPUT' })
  }
  for (const name of ['main', 'a', 'main/x'])
    await expect(check(name)).rejects.toMatchObject({ code: 'ALREADY_EXISTS' })
  await expect(check('a/日本')).resolves.toBeUndefined()
  w.sh('rm -rf .git')
  await expect(check('x')).rejects.toThrow('not a git repository')
})

test('publishing starts from where the plan did, and goes forward each time', async () => {
  const w = world()
  const plan = await w.start()
  await plan.step('echo plan > b.txt')
  w.sh('echo user > b.txt; git commit -qam user')
  const first = await publish(w, plan)
  expect(first).toEqual({ branch: 'draft', commit: w.sh('git rev-parse draft') })
  expect(await publish(w, plan)).toEqual(first)
  await plan.step('echo 2 > two.txt')
  await publish(w, plan)
  expect(w.sh('git rev-parse draft^@; git diff --name-only main...draft')).toBe(`${first.commit}\nb.txt\ntwo.txt`)
})

test("publishing moves no branch that is checked out, has moved on, or is another plan's", async () => {
  const w = world()
  const plan = await w.start()
  await plan.step('echo 1 > one.txt')
  await publish(w, plan)
  await expect(publish(w, await w.start('P2'))).rejects.toMatchObject({ code: 'ALREADY_EXISTS' })
  w.sh('git switch -q draft')
  await expect(publish(w, plan)).rejects.toMatchObject({ code: 'ILLEGAL_STATE' })
  w.sh('git commit -q --allow-empty -m review; git switch -q main')
  await expect(publish(w, plan)).rejects.toMatchObject({ code: 'ALREADY_EXISTS' })
})
