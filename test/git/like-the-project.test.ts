import { spawnSync } from 'node:child_process'
import { expect, test } from 'vitest'
import { identifyProject, isSameProject } from '../../store/git/index.ts'
import { COMMIT_FILES, contents, world } from './world.ts'

const isInstalled = (program) => spawnSync('sh', ['-c', `command -v ${program}`]).status === 0
const WITH_ORIGIN = `${COMMIT_FILES}; git tag -a v1 -m one; git clone -q --bare . ../origin.git
  git remote add origin ../origin.git; git fetch -q origin; git remote set-head origin main; git branch -qu origin/main`
const SPARSE = `mkdir in out; echo a > in/a; echo old > out/b; ${COMMIT_FILES}; git tag v1; echo newer > out/b; git commit -qam second
  git config uploadpack.allowFilter true; cd ..; mv project origin
  git clone -q --filter=blob:none --sparse "file://$PWD/origin" project; git -C project sparse-checkout set in`

test("the project's tags, branches and remotes are there, after a restore, a prune and the loss of .git too", async () => {
  const w = world(
    `${WITH_ORIGIN}; git checkout -qb sandbox; echo side > b.txt; git commit -qam side; git checkout -q main`,
  )
  const reads = 'git describe --abbrev=0; git rev-parse main origin/HEAD main@{u} v1; git show sandbox:b.txt'
  const [expected, before] = [w.sh(reads), contents(w.root, ['data'])]
  const plan = await w.start()
  expect(plan.sh(reads)).toBe(expected)
  plan.sh('git fetch -q origin; git tag -d v1; git branch -qD main sandbox')
  await plan.restore(plan.first)
  w.sh('git gc -q --prune=now', w.store())
  expect(plan.sh(reads)).toBe(expected)
  await plan.step('rm -rf .git')
  expect(plan.sh(reads)).toBe(expected)
  for (const push of ['git push origin HEAD:refs/heads/stray', 'git checkout -q main; git push']) {
    expect(() => plan.sh(push)).toThrow('a-sandbox-does-not-push')
  }
  expect(contents(w.root, ['data'])).toEqual(before)
})

test("no password or token in a remote's address is copied", async () => {
  const w =
    world(`${COMMIT_FILES}; git remote add a https://me:hush@a.invalid/r; git remote add b https://hush@b.invalid/r
    git remote add c ssh://git:hush@c.invalid/r; git remote add d git@d.invalid:r; git config url.https://hush@e.invalid/.insteadOf e:`)
  const plan = await w.start()
  expect(plan.sh('for name in a b c d; do git remote get-url $name; done').split('\n')).toEqual([
    'https://a.invalid/r',
    'https://b.invalid/r',
    'ssh://git@c.invalid/r',
    'git@d.invalid:r',
  ])
  expect(w.sh('grep -rl hush . || true', w.dataDir)).toBe('')
})

test.each([
  ['a built-in driver', 'echo "news merge=union" > doc/.gitattributes', 'first\nplan\nuser\n'],
  ['info/attributes', 'echo "news merge=union" > .git/info/attributes', 'first\nplan\nuser\n'],
  [
    'a driver whose script is in the project',
    `echo "news merge=mine" > .gitattributes; echo 'echo driven > $1' > drive; git config merge.mine.driver 'sh ./drive %A'`,
    'driven\n',
  ],
])('a merge heeds %s', async (_, setup, merged) => {
  const w = world(
    `git init -q; mkdir -p doc .git/info; echo first > doc/news; ${setup}; git add -A; git commit -qm first`,
  )
  const plan = await w.start()
  await plan.step('echo plan >> doc/news')
  w.sh('echo user >> doc/news; git commit -qam user')
  await plan.apply()
  expect(w.read('doc/news')).toBe(merged)
})

test('a sparse, blobless clone gives a sparse sandbox with its history, and whole checkpoints', async () => {
  const w = world(SPARSE)
  const before = contents(w.path)
  const plan = await w.start()
  expect([plan.read('out/b'), plan.sh('git status -s; git sparse-checkout list; git show v1:out/b')]).toEqual([
    null,
    'in\nold',
  ])
  const one = await plan.step('echo x >> in/a; mkdir out; echo c > out/c')
  await plan.step('git sparse-checkout add out; echo edit > out/b')
  expect(await plan.changed()).toEqual(['modified in/a', 'modified out/b', 'added out/c'])
  await plan.restore(one)
  expect([plan.read('out/c'), await plan.repository.canRestore(one)]).toEqual(['c\n', true])
  await plan.repository.prune()
  expect(contents(w.path)).toEqual(before)
  await plan.apply()
  expect(w.sh('git show --format= --name-status')).toBe('M\tin/a\nA\tout/c')
})

test('a partial clone whose remote is away says so', async () => {
  await expect(world(`${SPARSE}; mv origin away`).start()).rejects.toThrow(
    /partial clone.*could not be fetched from origin/,
  )
})

test("a step's own sparse checkout deletes nothing, and a restore ends it", async () => {
  const plan = await world(`mkdir far; echo f > far/f; ${COMMIT_FILES}`).start()
  await plan.step('git sparse-checkout set near')
  expect([plan.read('far/f'), await plan.changed()]).toEqual([null, []])
  await plan.restore(plan.first)
  expect([plan.read('far/f'), plan.sh('git status -s')]).toEqual(['f\n', ''])
})

const STATEFUL = `filter='test -f "$(git rev-parse --git-dir)/rot/key" && tr a-z n-za-m'; mkdir .git/rot; touch .git/rot/key
  git config filter.rot.clean "$filter"; git config filter.rot.smudge "$filter"; git config filter.rot.required true`

for (const [filter, program, setup, stored] of [
  ['rot', 'tr', STATEFUL, 'frperg'],
  ['git-crypt', 'git-crypt', 'git-crypt init', 'GITCRYPT'],
  ['lfs', 'git-lfs', 'git lfs install --local', 'git-lfs.github.com'],
]) {
  test.runIf(isInstalled(program))(
    `the filter ${filter} works with its state in steps, checkpoints and apply`,
    async () => {
      const w =
        world(`git init -q -b main; ${setup}; echo 'vault filter=${filter}' > .gitattributes; echo secret > vault
      git add -A; git commit -qm first`)
      const plan = await w.start()
      const one = await plan.step('echo more >> vault; git add vault')
      await plan.step('echo most >> vault; rm -rf .git')
      await plan.restore(one)
      plan.sh('touch vault')
      expect([plan.sh('git status -s; cat vault'), await plan.checkout.peek(one.commit)]).toEqual([
        expect.stringMatching(/M +vault\nsecret\nmore$/),
        one.commit,
      ])
      await plan.apply()
      expect([w.read('vault'), w.sh('git status -s')]).toEqual(['secret\nmore\n', ''])
      expect(w.sh('git cat-file blob HEAD:vault')).toContain(stored)
    },
  )
}

test('a plan goes on when its plain folder becomes a repository', async () => {
  const w = world('true')
  const recorded = await identifyProject(w.path, w.env)
  const plan = await w.start()
  await plan.step('echo 1 > one.txt')
  w.sh(COMMIT_FILES)
  expect(isSameProject(recorded, await identifyProject(w.path, w.env))).toBe(true)
  await plan.restore((await plan.repository.sync(plan.revision, w.project())).revision)
  await plan.apply()
  expect(w.sh('git show --format= --name-only')).toBe('one.txt')
})
