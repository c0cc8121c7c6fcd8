import { join } from 'node:path'
import { expect, test } from 'vitest'
import { GIT_FAULT_POINTS } from '../../store/git/index.ts'
import { COMMIT_FILES, contents, filesOf, world, worldAt } from './world.ts'

const APPLY_POINTS = GIT_FAULT_POINTS.filter((point) => point.startsWith('apply.'))
const PROJECT = `mkdir dir; echo x > dir/x; ${COMMIT_FILES}; echo mine > mine.txt`
const STEP = 'echo plan > a.txt; rm -r b.txt dir; echo file > dir; mkdir -p b.txt/deep; echo c > b.txt/deep/c'

/** Applies a plan, and at each of `points` copies the disk as a kill would leave it, with a dead holder in the mutex. */
async function crashes(points, mode, setup = PROJECT) {
  const w = world(setup)
  const copies = []
  const fault = (point) => {
    if (!points.includes(point)) return
    const root = join(w.root, `crash-${copies.length}`)
    w.sh(
      `mkdir ${root}; cp -Rp project data home ${root}; cd ${root}/data/repositories/R.lock; mv * 999999999_1_x`,
      w.root,
    )
    copies.push({ point, w: worldAt(root) })
  }
  const plan = await w.start('P1', { fault })
  await plan.step(STEP)
  const before = filesOf(w.path)
  const { intent } = await plan.prepare(mode)
  const applied = await plan.repository.writeApply(intent, w.project())
  expect(await plan.repository.settleApply(intent, w.project())).toEqual({ applied, warnings: [] })
  const crashed = copies.map(({ point, w: copy }) => ({
    point,
    w: copy,
    settle: () => copy.repository().settleApply(intent, copy.project()),
    plan: copy.open(copy.repository(), plan.revision),
  }))
  return { crashed, before, after: filesOf(w.path), applied, intent }
}

test('an apply killed at any point is undone until the branch has moved, and finished from then on', async () => {
  const { crashed, before, after, applied } = await crashes(APPLY_POINTS)
  expect([...new Set(crashed.map(({ point }) => point))]).toEqual(APPLY_POINTS)
  for (const { point, w, settle, plan } of crashed) {
    const forward = APPLY_POINTS.indexOf(point) >= APPLY_POINTS.indexOf('apply.moved-branch')
    const settled = { applied: forward ? applied : null, warnings: [] }
    expect([point, await settle(), await settle()]).toEqual([point, settled, settled])
    expect(filesOf(w.path)).toEqual(forward ? after : before)
    if (!forward) await plan.apply()
    expect(filesOf(w.path)).toEqual(after)
    expect(w.sh('git status -s; git rev-list --count HEAD; ls .git | grep -e lock -e planchart || true')).toBe(
      '?? mine.txt\n2',
    )
  }
})

test('an apply to a plain folder that is killed before its end is undone', async () => {
  const { crashed, before } = await crashes(['apply.wrote-files'], undefined, 'mkdir dir; echo x > dir/x')
  expect(await crashed[0].settle()).toEqual({ applied: null, warnings: [] })
  expect(contents(crashed[0].w.path)).toEqual(before)
})

test('a killed apply to a branch counts once the branch is there', async () => {
  const { crashed, applied } = await crashes(['apply.copied-objects', 'apply.moved-branch'], {
    kind: 'branch',
    name: 'b',
  })
  expect([(await crashed[0].settle()).applied, (await crashed[1].settle()).applied]).toEqual([null, applied])
})

test('edits made since the crash are left alone and named', async () => {
  const { crashed } = await crashes(['apply.wrote-files'])
  const [{ w, settle }] = crashed
  w.sh('echo since > a.txt; echo since > b.txt/new')
  expect(await settle()).toEqual({ applied: null, warnings: [expect.stringContaining('except in a.txt, b.txt,')] })
  expect(['a.txt', 'b.txt/new', 'b.txt/deep/c', 'dir/x'].map(w.read)).toEqual(['since\n', 'since\n', null, 'x\n'])
})

test('what the user has committed or staged since the crash stays', async () => {
  const { crashed, applied } = await crashes(['apply.wrote-files', 'apply.moved-branch'])
  const [early, late] = crashed
  early.w.sh('rm .git/index.lock; git commit -qm mine a.txt')
  expect((await early.settle()).warnings).toEqual([expect.stringContaining('except in a.txt,')])
  expect(early.w.sh('git status -s')).toBe('?? mine.txt')
  late.w.sh('rm .git/index.lock; echo since > a.txt; git add a.txt')
  expect((await late.settle()).applied).toEqual(applied)
  expect(late.w.sh('git status -s; git show :a.txt')).toBe('M  a.txt\n?? mine.txt\nsince')
})

test("a killed git's locks and a half-copied file are removed, but no one else's lock", async () => {
  const { crashed, before, intent } = await crashes(['apply.copied-objects', 'apply.wrote-files'])
  const [theirs, ours] = crashed
  ours.w.sh(
    `echo ${intent.ref.to} > .git/refs/heads/main.lock; touch .git/HEAD.lock b.txt/deep/.planchart-${intent.token}`,
  )
  await ours.settle()
  expect([filesOf(ours.w.path), ours.w.sh('find .git -name "*.lock"')]).toEqual([before, ''])
  theirs.w.sh(`rm .git/index.lock; touch .git/index.lock; echo ${intent.ref.from} > .git/refs/heads/main.lock`)
  await theirs.settle()
  expect(theirs.w.sh('find .git -name "*.lock" | sort')).toBe('.git/index.lock\n.git/refs/heads/main.lock')
})

test('another plan is told whose crashed apply holds the project', async () => {
  const { crashed } = await crashes(['apply.wrote-files'])
  await expect((await crashed[0].w.start('P2')).prepare()).rejects.toThrow('held by the apply of plan P1')
})

test.each([
  ['an edit', 'echo during > a.txt', /a.txt changed while/, ' M a.txt\n?? mine.txt'],
  ['a locked branch', 'touch .git/refs/heads/main.lock', /main.lock/, '?? mine.txt'],
])('%s in mid-write fails the apply, and the rest is undone', async (_, script, message, status) => {
  const w = world(PROJECT)
  const plan = await w.start('P1', { fault: (point) => point === 'apply.backed-up' && w.sh(script) })
  await plan.step(STEP)
  const { intent } = await plan.prepare()
  await expect(plan.repository.writeApply(intent, w.project())).rejects.toThrow(message)
  expect((await plan.repository.settleApply(intent, w.project())).applied).toBe(null)
  expect(w.sh('git status -s')).toBe(status)
})
