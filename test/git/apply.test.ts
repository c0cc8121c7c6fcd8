import { statSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { COMMIT_FILES, contents, filesOf, LINES, MESSAGE, world } from './world.ts'

const edit = (from, to) => `sed 's/^${from}$/${to}/' a.txt > a.new; mv a.new a.txt`

test("apply commits exactly the plan's paths, in the user's name, and preparing writes nothing", async () => {
  const w = world(`${COMMIT_FILES}; chmod 600 a.txt`)
  const plan = await w.start()
  await plan.step('echo new > a.txt; chmod u+x a.txt; rm b.txt; mkdir d; echo c > d/c.txt')
  const before = contents(w.path)
  const { intent, sameTree, branch } = await plan.prepare()
  expect([contents(w.path), sameTree, branch]).toEqual([before, true, 'main'])
  const applied = await plan.repository.writeApply(JSON.parse(JSON.stringify(intent)), w.project())
  expect(applied).toEqual({ branch: 'main', commit: w.sh('git rev-parse HEAD'), filesChanged: 3 })
  expect(w.sh('git log -1 --format=%an:%B')).toBe(`Ada:${MESSAGE.trim()}`)
  expect(w.sh('git show --format= --name-status; git status -s')).toBe('M\ta.txt\nD\tb.txt\nA\td/c.txt')
  expect(statSync(join(w.path, 'a.txt')).mode & 0o777).toBe(0o700)
  expect(w.sh('ls .git; git reflog -1')).toMatch(/refs\n\w+ HEAD@\{0\}: planchart: plan P1$/)
})

test('a plan that changes nothing makes no commit', async () => {
  const w = world()
  const before = contents(w.path)
  expect(await (await w.start()).apply()).toEqual({ branch: 'main', commit: null, filesChanged: 0, warnings: [] })
  expect(contents(w.path)).toEqual(before)
})

test('a file that differs between HEAD, index and disk keeps all three versions', async () => {
  const w = world(`${COMMIT_FILES}; echo index > b.txt; git add b.txt; echo disk > b.txt`)
  const plan = await w.start()
  await plan.restore(await plan.step('echo plan > a.txt'))
  expect((await plan.apply()).commit).toBe(w.sh('git rev-parse HEAD'))
  expect(w.sh('git show HEAD:b.txt :b.txt; cat b.txt a.txt')).toBe('b\nindex\ndisk\nplan')
})

test('apply merges onto where the user is now, and the merged tree can be checked out first', async () => {
  const w = world()
  const plan = await w.start()
  await plan.step(edit('one', 'plan'))
  w.sh(
    `git switch -qc other; ${edit('eight', 'user')}; git commit -qam user; echo s > b.txt; git stash -q; echo n > n; git add n`,
  )
  const { merged, sameTree, branch } = await plan.prepare()
  expect([sameTree, branch]).toEqual([false, 'other'])
  await plan.checkout.restore(merged)
  expect(await plan.apply()).toMatchObject({ branch: 'other', filesChanged: 1 })
  expect(filesOf(w.path)).toEqual(filesOf(plan.checkout.path))
  expect(w.read('a.txt')).toBe(LINES.replace('one', 'plan').replace('eight', 'user'))
  expect(w.sh('git status -s; git stash list | wc -l; git rev-list --count main')).toMatch(/^A {2}n\n *1\n1$/)
})

test.each([
  ['on disk', edit('eight', 'user')],
  ['only in the index', `${edit('eight', 'user')}; git add a.txt; ${edit('user', 'eight')}`],
])('uncommitted work %s in a changed file leaves the result uncommitted, and says so', async (_, work) => {
  const w = world(`${COMMIT_FILES}; ${work}`)
  const plan = await w.start()
  await plan.step(edit('one', 'plan'))
  const before = [contents(join(w.path, '.git')), w.read('a.txt').replace('one', 'plan')]
  expect(await plan.apply()).toMatchObject({
    commit: null,
    warnings: [expect.stringMatching(/uncommitted work in a.txt/)],
  })
  expect([contents(join(w.path, '.git')), w.read('a.txt')]).toEqual(before)
})

test('without a commit, only the files change', async () => {
  const w = world()
  const plan = await w.start()
  await plan.step('echo plan > b.txt')
  expect(await plan.apply({ kind: 'no-commit' })).toEqual({
    branch: 'main',
    commit: null,
    filesChanged: 1,
    warnings: [],
  })
  expect(w.sh('git status -s')).toBe(' M b.txt')
})

test('a conflict writes nothing, and applies after a sync and a resolution', async () => {
  const w = world()
  const plan = await w.start()
  await plan.step(`${edit('two', 'plan')}; echo new > new.txt`)
  w.sh(`${edit('two', 'user')}; git commit -qam user`)
  const before = contents(w.path)
  expect(await plan.apply()).toEqual({ conflicts: ['a.txt'], ignoredInTheWay: [] })
  const { revision, conflicts, warnings } = await plan.repository.sync(plan.revision, w.project())
  expect([conflicts, warnings, contents(w.path)]).toEqual([['a.txt'], [], before])
  await plan.restore(revision)
  expect(plan.read('a.txt')).toMatch(/<<<<<<< plan.*\nplan\n=======\nuser\n>>>>>>> project/)
  expect(await plan.repository.withMarkers(revision.commit, ['a.txt', 'b.txt', 'gone'])).toEqual(['a.txt'])
  const resolved = await plan.step('echo both > a.txt')
  expect(await plan.repository.withMarkers(resolved.commit, conflicts)).toEqual([])
  expect(await plan.apply()).toMatchObject({ commit: expect.any(String), filesChanged: 2 })
  expect(w.read('a.txt')).toBe('both\n')
})

test('a sync warns of a conflict that markers cannot show', async () => {
  const w = world()
  const plan = await w.start()
  await plan.step('echo plan > b.txt')
  w.sh('rm b.txt')
  expect(await plan.repository.sync(plan.revision, w.project())).toMatchObject({
    conflicts: ['b.txt'],
    warnings: [expect.stringContaining('b.txt conflicts')],
  })
})

test("the user's newer files survive a sync that is rolled back", async () => {
  const w = world()
  const plan = await w.start()
  const one = await plan.step('echo 1 > one.txt')
  expect((await plan.repository.sync(one, w.project())).revision).toEqual(one)
  w.sh('echo newer > newer.txt')
  await plan.restore((await plan.repository.sync(one, w.project())).revision)
  expect([plan.read('newer.txt'), await plan.changed()]).toEqual(['newer\n', ['added one.txt']])
  await plan.restore(one)
  await plan.apply()
  expect([w.read('newer.txt'), w.read('one.txt')]).toEqual(['newer\n', '1\n'])
})

test.each([
  ['at the path', 'echo mine > x.log', 'echo plan > x.log', 'x.log'],
  ['where a folder must be', 'echo mine > x.log', 'mkdir x.log; echo plan > x.log/in', 'x.log'],
  ['in a folder that must go', 'mkdir out; echo mine > out/x.log', 'echo plan > out', 'out/x.log'],
])('an ignored file %s refuses the apply and survives', async (_, theirs, step, path) => {
  const w = world(`${COMMIT_FILES}; ${theirs}`)
  const plan = await w.start()
  await plan.step(`rm .gitignore; ${step}`)
  expect(await plan.apply()).toEqual({ conflicts: [], ignoredInTheWay: [path] })
  expect(w.read(path)).toBe('mine\n')
})

test('empty folders are not in the way', async () => {
  const w = world()
  const plan = await w.start()
  w.sh('mkdir -p out/deep')
  await plan.step('echo plan > out')
  await plan.apply()
  expect(w.read('out')).toBe('plan\n')
})

const DIVERGE =
  'git switch -qc side; echo s > b.txt; git commit -qam s; git switch -q main; echo m > b.txt; git commit -qam m'

test.each([
  ['middle of a merge', `${DIVERGE}; git merge side || true`, 'git merge --abort'],
  ['middle of a rebase', `${DIVERGE}; git rebase side || true`, 'git rebase --abort'],
  ['index.lock is held by another git', 'touch .git/index.lock', 'rm .git/index.lock'],
])('apply refuses with "%s", writes nothing, and works afterwards', async (reason, begin, end) => {
  const w = world()
  const plan = await w.start()
  await plan.step('echo 1 > one.txt')
  const { intent } = await plan.prepare({ kind: 'no-commit' })
  w.sh(begin)
  const before = contents(w.path)
  const refusal = { category: 'resource', message: expect.stringContaining(reason) }
  await expect(plan.prepare()).rejects.toMatchObject(refusal)
  await expect(plan.repository.writeApply(intent, w.project())).rejects.toMatchObject(refusal)
  expect(await plan.repository.settleApply(intent, w.project())).toEqual({ applied: null, warnings: [] })
  expect((await w.start('P2')).read('a.txt')).toBe(LINES)
  expect(contents(w.path)).toEqual(before)
  w.sh(end)
  expect(await plan.apply()).toMatchObject({ filesChanged: 1 })
})

test.each([
  ['an edit', 'echo later > a.txt'],
  ['a commit', 'git commit -q --allow-empty -m later'],
  ['a switch of branch', 'git switch -qc other'],
  ['a staged change', 'echo s > b.txt; git add b.txt; echo b > b.txt'],
  ['an ignored file', 'echo mine > x.log'],
])('after %s since the apply was prepared, nothing is written', async (_, change) => {
  const w = world()
  const plan = await w.start()
  await plan.step('echo plan > b.txt; rm .gitignore; echo plan > x.log')
  const { intent } = await plan.prepare()
  w.sh(change)
  const before = contents(w.path)
  expect(await plan.repository.writeApply(intent, w.project())).toBe('moved')
  expect(contents(w.path)).toEqual(before)
})

test('plans that apply at once all land, one after the other', async () => {
  const w = world()
  const plans = await Promise.all(['P1', 'P2', 'P3'].map((id) => w.start(id)))
  await Promise.all(plans.map((plan, n) => plan.step(`echo ${n} > ${n}.txt`)))
  await Promise.all(plans.map((plan) => plan.apply()))
  expect(w.sh('cat 0.txt 1.txt 2.txt; git status -s; git rev-list --count HEAD')).toBe('0\n1\n2\n4')
})

test("children merge into their parent on the child's base", async () => {
  const plan = await world().start()
  const children = []
  for (const script of [edit('one', 'left'), edit('eight', 'right'), edit('one', 'rival')]) {
    children.push(await plan.step(script))
    await plan.restore(plan.first)
  }
  const { repository, first } = plan
  const left = { ...first, ...(await repository.merge(first, children[0])) }
  const both = { ...first, ...(await repository.merge(left, children[1])) }
  expect(plan.sh(`git show ${both.commit}:a.txt`)).toMatch(/^left\n[^]*right$/)
  expect(await repository.merge(both, first)).toEqual({ commit: both.commit })
  expect(await repository.merge(both, children[2])).toEqual({ conflicts: ['a.txt'] })
})
