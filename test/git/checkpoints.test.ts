import { existsSync, rmSync, statSync } from 'node:fs'
import { patchOf } from '../../store/git/compare.ts'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { COMMIT_FILES, contents, filesOf, LINES, read, world, wrapGit } from './world.ts'

test('a sandbox starts clean from the project as it is on disk, which is left byte for byte', async () => {
  const w = world(
    `${COMMIT_FILES}; echo staged > s.txt; git add s.txt; echo edit > b.txt; echo u > u.txt; echo x > x.log`,
  )
  const before = contents(w.path)
  const plan = await w.start()
  expect(plan.snapshot).toMatchObject({ branch: 'main', warnings: [] })
  expect(['s.txt', 'b.txt', 'u.txt', 'x.log'].map(plan.read)).toEqual(['staged\n', 'edit\n', 'u\n', null])
  expect(plan.sh('git status --porcelain')).toBe('')
  expect(plan.sh('git log -1 --format=%s HEAD^')).toBe('first')
  const { commit } = await plan.step('echo new > a.txt')
  expect(plan.sh(`git show ${commit}:a.txt`)).toBe('new')
  expect(contents(w.path)).toEqual(before)
})

test('a step that changes nothing reuses the commit before it', async () => {
  const plan = await world().start()
  expect(await plan.step('touch a.txt; echo x > x.log; mkdir logs; echo x > logs/x.log; git status')).toEqual(
    plan.first,
  )
})

test('a checkpoint takes three git processes, or one if nothing changed, and each sees the environment', async () => {
  const w = world()
  const env = { ...wrapGit(w, `echo "$PLANCHART_OWNER" >> ${w.root}/calls`), PLANCHART_OWNER: 'me', EDITOR: 'vi' }
  const plan = await w.start('P1', { env })
  await plan.step('echo 1 > a.txt')
  rmSync(join(w.root, 'calls'))
  await plan.step('echo 2 > a.txt')
  expect(read(w.root, 'calls')).toBe('me\n'.repeat(3))
  await plan.step('true')
  expect(read(w.root, 'calls')).toBe('me\n'.repeat(4))
})

test('a rollback writes only what differs, removes strays, and can be undone', async () => {
  const plan = await world().start()
  const one = await plan.step('echo 1 > one.txt')
  const two = await plan.step('mkdir -p d/e; echo 2 > d/e/two.txt; rm b.txt')
  const untouched = statSync(join(plan.checkout.path, 'a.txt'), { bigint: true }).mtimeNs
  const atTwo = filesOf(plan.checkout.path)
  plan.sh('mkdir s; echo stray > s/stray.txt; echo unsaved > one.txt')
  await plan.restore(one)
  expect(Object.keys(filesOf(plan.checkout.path))).toEqual(['.gitignore', 'a.txt', 'b.txt', 'one.txt'])
  expect(plan.read('one.txt')).toBe('1\n')
  await plan.restore(two)
  expect(filesOf(plan.checkout.path)).toEqual(atTwo)
  expect(statSync(join(plan.checkout.path, 'a.txt'), { bigint: true }).mtimeNs).toBe(untouched)
})

test('what a step ignored survives rollbacks past that step, and enters a checkpoint only once it is written again', async () => {
  const plan = await world().start()
  await plan.step(
    'echo data/ >> .gitignore; mkdir -p data/tmp logs; echo rows | tee data/db > data/api; echo x > "logs/a [1].log"',
  )
  await plan.restore(plan.first)
  expect(await plan.step('true')).toEqual(plan.first)
  await plan.step('echo more > data/more; echo rows > data/api; echo c > logs/c.txt')
  expect(await plan.changed()).toEqual(['added data/api', 'added data/more', 'added logs/c.txt'])
  await plan.restore(plan.first)
  expect(['data/db', 'data/more', 'logs/a [1].log', 'logs/c.txt'].map(plan.read)).toEqual(['rows\n', null, 'x\n', null])
})

test('a nested repository is reported, and the edit beside it is kept', async () => {
  const plan = await world().start()
  await plan.step('echo edit > a.txt; git init -q sub; echo x > sub/x')
  expect(await plan.changed()).toEqual(['modified a.txt'])
  expect(plan.warnings).toEqual([expect.stringMatching(/repository of its own: sub\//)])
  await plan.step('rm b.txt; git init -q b.txt; git -C b.txt commit -q --allow-empty -m x')
  expect(await plan.changed()).toEqual(['modified a.txt', 'deleted b.txt'])
})

test('checkpoints, rollback and apply follow the files whatever git commands a step runs', async () => {
  const w = world(`${COMMIT_FILES}; echo stashed > b.txt; git stash -q; echo mine > mine.txt`)
  const before = contents(w.path)
  const plan = await w.start()
  const commits = 'git checkout -qb agent; echo 1 > one.txt; git add -A; git commit -qm one'
  const one = await plan.step(commits)
  await plan.step('git stash pop || true; git config core.fileMode false; git gc -q --prune=now; chmod +x b.txt')
  expect(await plan.changed()).toEqual(['modified b.txt', 'added one.txt'])
  await plan.step('git reset -q --hard HEAD^; git clean -fdxq')
  expect(plan.read('one.txt')).toBe(null)
  await plan.restore(plan.first)
  await plan.step(commits)
  await plan.restore(one)
  expect(plan.sh('git status --porcelain --branch; git log -1 --format=%s')).toBe('## agent\none')
  expect(contents(w.path)).toEqual(before)
  await plan.apply()
  expect(w.sh('git show --format= --name-only; git status --porcelain')).toBe('one.txt\n?? mine.txt')
})

test('odd names, binary files, modes and files that become folders are kept, restored and applied exactly', async () => {
  const w = world(`mkdir dir; echo x > dir/x; echo m > mode; ${COMMIT_FILES}`)
  const plan = await w.start()
  const original = filesOf(plan.checkout.path)
  const odd = await plan.step(`
    for name in -A 'a[1].txt' 日本語.md 'a b' 'new\nline' ':(top)x' "$(printf 'caf\\351')"; do echo x > "./$name"; done
    printf '\\0\\1\\377' > bin; chmod +x mode; ln -s nowhere link
    rm b.txt; mkdir b.txt; echo in > b.txt/in; rm -r dir; echo file > dir`)
  const changed = filesOf(plan.checkout.path)
  expect(await plan.changed()).toEqual(
    expect.arrayContaining(['added 日本語.md', 'added new\nline', 'added -A', 'modified mode', 'deleted dir/x']),
  )
  expect(await patchOf(plan.repository.store, odd.base, odd.commit)).toMatch(/new mode 100755[^]*\+\+\+ b\/日本語\.md/)
  await plan.restore(plan.first)
  expect(filesOf(plan.checkout.path)).toEqual(original)
  await plan.restore(odd)
  expect(filesOf(plan.checkout.path)).toEqual(changed)
  expect(await plan.apply()).toMatchObject({ filesChanged: 14 })
  expect(filesOf(w.path)).toEqual(changed)
  expect(w.sh('git diff-index HEAD; git status --porcelain; git fsck')).toBe('')
})

test('a rollback replaces links to the outside and writes nothing through them', async () => {
  const w = world(`mkdir dir ../out; echo x > dir/x; echo theirs > ../out/x; ${COMMIT_FILES}`)
  const plan = await w.start()
  const links = `rm -r a.txt dir; ln -s ${w.root}/out/x a.txt; ln -s ${w.root}/out dir`
  for (const run of [plan.step, plan.sh]) {
    await run(links)
    await plan.restore(plan.first)
    expect(filesOf(plan.checkout.path)).toEqual(filesOf(w.path))
    expect(read(w.root, 'out/x')).toBe('theirs\n')
  }
})

test('a new file over the limit is refused by name, and a rollback removes it', async () => {
  const plan = await world().start()
  await expect(plan.step('head -c 1048577 /dev/zero > big.bin')).rejects.toMatchObject({
    category: 'resource',
    message: expect.stringMatching(/at most 1 MiB.*big\.bin/),
  })
  await plan.restore(plan.first)
  expect(plan.read('big.bin')).toBe(null)
})

test('a path that git cannot hold is reported', async () => {
  const plan = await world().start()
  await plan.step('mkdir .GIT; echo x > .GIT/x')
  expect(plan.warnings).toEqual([expect.stringContaining('.GIT/x')])
})

test('a deleted sandbox is noticed and rebuilt from the last checkpoint', async () => {
  const w = world()
  const plan = await w.start()
  await plan.step('echo 1 > one.txt')
  rmSync(plan.checkout.path, { recursive: true })
  expect(await plan.checkout.exists()).toBe(false)
  await expect(plan.checkout.capture(plan.revision.commit, 'x')).rejects.toThrow(/sandbox at .* is gone/)
  await plan.checkout.create(plan.revision, w.project())
  expect([await plan.checkout.exists(), plan.read('one.txt')]).toEqual([true, '1\n'])
  await plan.checkout.remove()
  expect(existsSync(join(plan.checkout.path, '..'))).toBe(false)
})

test.each([
  ['zeroed indexes', ': > .git/index; head -c 500 /dev/zero > ../tracker/index'],
  ['a cut index', 'printf DIRC > ../tracker/index'],
  ['leftover locks', 'touch .git/index.lock ../tracker/index.lock'],
  ['a deleted .git', 'rm -rf .git'],
])('a sandbox with %s is mended without losing an edit', async (_, damage) => {
  const plan = await world().start()
  await plan.step(`echo 1 > one.txt; ${damage}`)
  expect(await plan.changed()).toEqual(['added one.txt'])
  expect(plan.sh('git add -A; git status --porcelain')).toBe('A  one.txt')
})

test('a peek sees unsaved edits and changes nothing in the sandbox', async () => {
  const plan = await world().start()
  expect(await plan.checkout.peek(plan.first.commit)).toBe(plan.first.commit)
  plan.sh('echo by hand > hand.txt; touch ../tracker/index.lock')
  const before = contents(join(plan.checkout.path, '..'))
  const commit = await plan.checkout.peek(plan.first.commit)
  expect(await plan.repository.changes(plan.first.commit, commit)).toEqual([{ path: 'hand.txt', status: 'added' }])
  expect(contents(join(plan.checkout.path, '..'))).toEqual(before)
})

test.each(['checkpoint.staged', 'checkpoint.committed', 'restore.started', 'restore.wrote-files'])(
  'after a failure at %s the next checkpoint and rollback are right',
  async (point) => {
    let armed = true
    const fault = (at) => {
      if (armed && at === point) throw new Error(point)
    }
    const plan = await world().start('P1', { fault })
    await expect(plan.step('echo 1 > a.txt').then(() => plan.restore(plan.first))).rejects.toThrow(point)
    armed = false
    await plan.step('echo 1 > a.txt')
    expect(await plan.changed()).toEqual(['modified a.txt'])
    await plan.restore(plan.first)
    expect(plan.read('a.txt')).toBe(LINES)
  },
)
