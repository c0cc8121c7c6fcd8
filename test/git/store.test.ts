import { existsSync, renameSync, statSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { COMMIT_FILES, filesOf, world, wrapGit } from './world.ts'

test("checkpoints outlive a rewrite and clean-up of the project's history", async () => {
  const w = world(`${COMMIT_FILES}; git gc -q; echo staged > s.txt; git add s.txt`)
  const plan = await w.start()
  const one = await plan.step('echo 1 > one.txt')
  const files = filesOf(plan.checkout.path)
  w.sh('git checkout -q --orphan new; git rm -qrf .; git commit -q --allow-empty -m new; git branch -qD main')
  w.sh('git reflog expire --expire=now --all; git gc -q --prune=now')
  expect(await plan.repository.canRestore(one)).toBe(true)
  await plan.checkout.create(one, w.project())
  expect(filesOf(plan.checkout.path)).toEqual(files)
})

test('a checkpoint whose objects are gone cannot be restored, and never gives an empty tree', async () => {
  const w = world()
  const plan = await w.start()
  const one = await plan.step('echo 1 > one.txt')
  const two = await plan.step('echo 2 > two.txt')
  const blob = plan.sh('git hash-object two.txt')
  w.sh(`rm objects/${blob.slice(0, 2)}/${blob.slice(2)}`, w.store())
  expect([await plan.repository.canRestore(one), await plan.repository.canRestore(two)]).toEqual([true, false])
  await expect(plan.checkout.create(two, w.project())).rejects.toMatchObject({ category: 'resource' })
  expect(await plan.checkout.exists()).toBe(false)
  w.sh(`rm -r ${w.store()}`)
  expect(await plan.repository.canRestore(one)).toBe(false)
  await expect(plan.changed()).rejects.toMatchObject({ category: 'resource' })
})

test('a data folder restored elsewhere, beside a fresh clone, carries on', async () => {
  const w = world()
  const revision = await (await w.start()).step('echo 1 > one.txt')
  w.sh('git clone -q --no-local project clone; rm -rf project; mkdir -p deeper/down', w.root)
  renameSync(w.dataDir, join(w.root, 'deeper/down/data'))
  Object.assign(w, { dataDir: join(w.root, 'deeper/down/data'), path: join(w.root, 'clone') })
  const plan = w.open(w.repository(), revision)
  expect([await plan.checkout.exists(), plan.sh(`git show ${revision.commit}:one.txt`)]).toEqual([true, '1'])
  await plan.step('echo 2 > two.txt')
  await plan.apply()
  expect(w.sh('git show --format= --name-only')).toBe('one.txt\ntwo.txt')
})

test('a project on another file system is copied instead of linked', async ({ skip, onTestFinished }) => {
  const w = world()
  const elsewhere = ['/dev/shm', '/tmp'].find((path) => existsSync(path) && statSync(path).dev !== statSync(w.root).dev)
  skip(!elsewhere)
  w.dataDir = w.sh(`mktemp -d ${elsewhere}/planchart-XXXXXX`)
  onTestFinished(() => void w.sh(`rm -rf ${w.dataDir}`, '/'))
  const plan = await w.start()
  await plan.step('echo 1 > one.txt')
  await plan.apply()
  expect(w.sh('git fsck; git show HEAD:one.txt')).toBe('1')
})

test('a commit made during a snapshot does not fail it', async () => {
  const w = world()
  const commit = `env -i PATH="${w.env.PATH}" HOME="$HOME" git commit -q --allow-empty -m during`
  const env = wrapGit(w, `case "$*" in *ls-files*) mkdir ../once 2> /dev/null && ${commit};; esac`)
  expect((await w.start('P1', { env })).sh('git log -1 --format=%s HEAD^')).toBe('during')
})

test('pruning frees what no plan holds, and at last the store', async () => {
  const w = world()
  const [parent, other] = [await w.start('P1'), await w.start('P2')]
  const forked = await parent.step('echo 1 > one.txt')
  const dropped = await parent.step('echo 2 > two.txt')
  const fork = w.repository('P3')
  await fork.keep([forked])
  await fork.prune()
  await parent.repository.forget()
  w.sh('mkdir scratch/left; find objects scratch -exec touch -t 200001010000 {} +; touch packed-refs.lock', w.store())
  const [, running] = await Promise.all([fork.prune(), other.step('echo 3 > three.txt')])
  expect(await Promise.all([forked, dropped, running].map((revision) => fork.canRestore(revision)))).toEqual([
    true,
    false,
    true,
  ])
  expect(existsSync(join(w.store(), 'scratch/left'))).toBe(false)
  await Promise.all([fork.forget(), other.repository.forget()])
  await fork.prune()
  await fork.forget()
  expect(w.sh('ls repositories', w.dataDir)).toBe('')
})

test("an export carries checkpoints without the project's history, and applies to a fresh clone", async () => {
  const w = world(`echo old > old.txt; ${COMMIT_FILES}; git rm -q old.txt; git commit -qm second; echo mine > mine.txt`)
  const source = await w.start()
  const revisions = [source.first, await source.step('echo 1 > one.txt')]
  const archive = await source.repository.pack(revisions)
  w.sh('git clone -q --no-local project clone; rm -rf project data', w.root)
  w.path = join(w.root, 'clone')
  const repository = w.repository()
  await repository.unpack(archive)
  await repository.unpack(archive)
  await repository.prune()
  expect(w.sh('git fsck; git rev-list --all --objects', w.store())).not.toContain('old.txt')
  const plan = w.open(repository, revisions[1])
  await plan.checkout.create(plan.revision, w.project())
  expect(plan.sh('git log --oneline > /dev/null; cat mine.txt')).toBe('mine')
  await plan.apply()
  expect(w.sh('git show --format= --name-only; git fsck')).toBe('one.txt')
})

test('an empty export unpacks to nothing, and a damaged one is refused', async () => {
  const w = world()
  await w.repository().unpack(await w.repository().pack([]))
  expect(existsSync(w.store())).toBe(false)
  const { repository, revision } = await w.start()
  const archive = await repository.pack([revision])
  for (const damaged of [
    Buffer.from('nonsense'),
    archive.subarray(0, -30),
    archive.subarray(0, archive.indexOf('\n') + 1),
  ]) {
    await expect(repository.unpack(damaged)).rejects.toMatchObject({ code: 'INVALID_INPUT' })
  }
})

test('a checkpoint that was cut short, and whose objects were then pruned, can be taken again', async () => {
  const w = world()
  const fault = (point) => (point === 'checkpoint.staged' ? Promise.reject(new Error(point)) : undefined)
  const { step, revision, repository } = await w.start('P1', { fault })
  await expect(step('echo 1 > one.txt; touch -t 200001010000 one.txt')).rejects.toThrow('checkpoint.staged')
  w.sh('find objects -exec touch -t 200001010000 {} +', w.store())
  await repository.prune()
  const plan = w.open(w.repository(), revision)
  expect(await repository.canRestore(await plan.step('true'))).toBe(true)
  expect(await plan.changed()).toEqual(['added one.txt'])
})
