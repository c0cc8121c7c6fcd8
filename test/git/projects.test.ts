import { existsSync, mkdirSync, statSync } from 'node:fs'
import { patchOf } from '../../store/git/compare.ts'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { COMMIT_FILES, contents, filesOf, LINES, read, world, write } from './world.ts'

const TWO_COMMITS = `${COMMIT_FILES}; echo more >> b.txt; git commit -qam second; echo most >> b.txt; git commit -qam third`
const recloned = (options) =>
  `${TWO_COMMITS}; git config uploadpack.allowFilter true; cd ..; mv project origin; git clone -q ${options} project`

async function lifecycle(w, options) {
  const plan = await w.start('P1', options)
  const one = await plan.step('echo 1 > one.txt; git log --oneline')
  await plan.step('echo 2 > two.txt')
  await plan.restore(one)
  await plan.repository.prune()
  const applied = await plan.apply()
  expect([w.read('one.txt'), w.read('two.txt')]).toEqual(['1\n', null])
  return applied
}

test.each([
  ['no commit yet', 'git init -q -b main', 'main'],
  ['a detached HEAD', `${COMMIT_FILES}; git checkout -q --detach`, null],
  ['a shallow clone', recloned('--depth 1 "file://$PWD/origin"'), 'main'],
  ['a partial clone', recloned('--filter=blob:none "file://$PWD/origin"'), 'main'],
  ['a clone that borrows its objects', recloned('--shared origin'), 'main'],
  [
    'a linked worktree',
    `${COMMIT_FILES}; cd ..; mv project main; git -C main worktree add -qb side ../project`,
    'side',
  ],
  ['a split index', `${COMMIT_FILES}; git config core.splitIndex true; git update-index --split-index`, 'main'],
  ['SHA-256', 'git init -q -b main --object-format=sha256; git add -A; git commit -qm first', 'main'],
])('the whole lifecycle works with %s', async (_, setup, branch) => {
  const w = world(setup)
  expect(await lifecycle(w)).toMatchObject({ branch, commit: w.sh('git rev-parse HEAD'), filesChanged: 1 })
  expect(w.sh('git show --format= --name-only; git status --porcelain -uno; git fsck --no-dangling')).toBe('one.txt')
})

test.each([
  ['that is no repository', 'true'],
  ['that the repository around it ignores', 'cd ..; git init -q; echo "*" > .gitignore'],
])('the whole lifecycle works in a folder %s, and leaves no .git', async (_, setup) => {
  const w = world(setup)
  expect(await lifecycle(w)).toMatchObject({ branch: null, commit: null, filesChanged: 1 })
  expect(Object.keys(contents(w.path))).toEqual(['.gitignore', 'a.txt', 'b.txt', 'one.txt'])
})

test('an empty subfolder of a repository exists in the sandbox, and edits outside it are part of the plan', async () => {
  const w = world(`${COMMIT_FILES}; mkdir -p packages/app`)
  w.path = join(w.path, 'packages/app')
  const plan = await w.start()
  await plan.step('cd packages/app; echo 1 > one.txt')
  await plan.restore(plan.first)
  await plan.step('cd packages/app; echo 2 > two.txt; echo out > ../../b.txt')
  expect(await plan.changed()).toEqual(['modified b.txt', 'added packages/app/two.txt'])
  await plan.apply()
  expect([w.read('two.txt'), w.read('../../b.txt')]).toEqual(['2\n', 'out\n'])
})

test.each([
  ['untracked', COMMIT_FILES],
  ['ignored', `echo .plans >> .gitignore; ${COMMIT_FILES}`],
  ['committed', `mkdir .plans; echo x > .plans/LOCK; ${COMMIT_FILES}`],
  ['in a plain folder', 'true'],
])('a data folder inside the project, %s, is never copied, checkpointed or written to', async (_, setup) => {
  const w = world(setup)
  w.dataDir = join(w.path, '.plans')
  write(w.dataDir, { LOCK: 'x\n' })
  w.include = ['*']
  await lifecycle(w)
  const plan = await w.start('P2')
  expect([plan.snapshot.warnings, existsSync(join(plan.checkout.path, '.plans'))]).toEqual([[], false])
  await plan.step('rm .gitignore; mkdir .plans; echo y > .plans/new')
  expect(await plan.prepare()).toEqual({ conflicts: [], ignoredInTheWay: ['.plans/new'] })
})

test('edits that the index hides are in the snapshot, and a sparse checkout deletes nothing', async () => {
  const w = world(`mkdir far; echo f > far/f; ${COMMIT_FILES}; git sparse-checkout set --sparse-index near
    git update-index --assume-unchanged a.txt; echo mine > a.txt; git update-index --skip-worktree b.txt; echo own > b.txt`)
  const plan = await w.start()
  expect(['a.txt', 'b.txt', 'far/f'].map(plan.read)).toEqual(['mine\n', 'own\n', null])
  await plan.step('echo 1 > one.txt')
  await plan.apply()
  expect([w.sh('git show --format= --name-only'), w.read('far/f')]).toEqual(['one.txt', null])
})

const SUBMODULE = `git init -q ../lib; echo lib > ../lib/lib.txt; git -C ../lib add -A; git -C ../lib commit -qm lib
  git init -q -b main; git submodule -q add ../lib lib; git add -A; git commit -qm first`

test('submodules are filled in, edits inside one are refused by name, and a rollback clears them', async () => {
  const w = world(SUBMODULE)
  const before = contents(w.path)
  const plan = await w.start()
  expect([plan.read('lib/lib.txt'), plan.sh('git status --porcelain')]).toEqual(['lib\n', ''])
  for (const edit of [
    'echo x > lib/lib.txt',
    'echo x > lib/new',
    'git -C lib commit -q --allow-empty -m x',
    'rm -r lib',
  ]) {
    await expect(plan.step(edit)).rejects.toMatchObject({
      category: 'execution',
      message: expect.stringContaining('inside a submodule: lib'),
    })
    await plan.restore(plan.first)
    expect(filesOf(plan.checkout.path)).toEqual(filesOf(w.path))
  }
  expect(contents(w.path)).toEqual(before)
  await plan.step('echo 1 > one.txt')
  await plan.apply()
  expect(w.sh('git show --format= --name-only; git status --porcelain')).toBe('one.txt')
})

test('a sync follows a submodule that the user has moved, and reports their edits inside it', async () => {
  const w = world(SUBMODULE)
  const plan = await w.start()
  w.sh('cd lib; echo newer > lib.txt; git commit -qam newer; echo unsaved > lib.txt')
  const { revision, warnings } = await plan.repository.sync(plan.revision, w.project())
  expect(warnings).toEqual([expect.stringMatching(/submodule are left out: lib/)])
  await plan.restore(revision)
  expect([plan.read('lib/lib.txt'), await plan.step('true')]).toEqual(['newer\n', revision])
})

test('a submodule that the project has not checked out is reported, and files put in it are refused', async () => {
  const plan = await world(`${SUBMODULE}; git submodule -q deinit lib`).start()
  expect(plan.warnings).toEqual([expect.stringMatching(/Left empty.*lib/)])
  await expect(plan.step('echo x > lib/x')).rejects.toThrow('inside a submodule: lib')
  await plan.restore(plan.first)
  expect(await plan.step('true')).toEqual(plan.first)
})

const FILTER = `git init -q -b main; echo '*.up filter=up' > .gitattributes; echo word > w.up
  git config filter.up.clean 'tr "a-z" "A-Z"'; git config filter.up.smudge 'tr A-Z a-z'; git config filter.up.required true
  git add -A; git commit -qm first`

test('filters run in the sandbox and on apply', async () => {
  const w = world(FILTER)
  const plan = await w.start()
  expect([plan.read('w.up'), plan.sh('git status --porcelain')]).toEqual(['word\n', ''])
  await plan.step('echo other > w.up')
  await plan.apply()
  expect([w.read('w.up'), w.sh('git show HEAD:w.up; git status --porcelain')]).toEqual(['other\n', 'OTHER'])
})

test('a failing filter is named and leaves no half-made sandbox', async () => {
  const w = world(`${FILTER}; git config filter.up.smudge false`)
  await expect(w.start()).rejects.toMatchObject({ category: 'resource', message: expect.stringContaining('w.up') })
  expect(existsSync(join(w.dataDir, 'sandboxes/P1/1'))).toBe(false)
})

test('included files are copied in, and reach neither a checkpoint nor the project', async () => {
  const w =
    world(`printf '.env\\nnode_modules/\\n*.key\\n' >> .gitignore; echo '*.key' > .worktreeinclude; ${COMMIT_FILES}
    echo secret > .env; mkdir -p conf node_modules/x; echo k > conf/a.key; echo x > x.log; echo js > node_modules/x/i.js
    ln -s x/i.js node_modules/bin; git init -q node_modules/cloned; echo c > node_modules/cloned/c`)
  w.include = ['./.env', 'node_modules/**']
  const plan = await w.start()
  const paths = ['.env', 'conf/a.key', 'node_modules/bin', 'node_modules/cloned/c', 'x.log']
  expect(paths.map(plan.read)).toEqual(['secret\n', 'k\n', 'js\n', 'c\n', null])
  await plan.step('echo changed > .env; rm .gitignore')
  expect(await plan.changed()).toEqual(['deleted .gitignore'])
  await plan.apply()
  expect(w.read('.env')).toBe('secret\n')
})

test('an include with a slash starts from the subfolder, and one that matches nothing is reported', async () => {
  const w = world(`${COMMIT_FILES}; mkdir -p app/out out; echo in > app/out/a.log; echo out > out/a.log`)
  w.path = join(w.path, 'app')
  w.include = ['out/*.log']
  expect(['app/out/a.log', 'out/a.log'].map((await w.start()).read)).toEqual(['in\n', null])
  w.include = ['.evn']
  expect((await w.start()).warnings).toEqual([expect.stringContaining('matches .evn')])
})

test("the project's identity and info/exclude hold in the sandbox", async () => {
  const plan = await world(`${COMMIT_FILES}; git config user.name 'Grace "G"'; echo local > .git/info/exclude`).start()
  expect(await plan.step('echo x > local')).toEqual(plan.first)
  expect(plan.sh('git config user.name')).toBe('Grace "G"')
})

test('unusual settings disturb neither checkpoints nor diffs, and no hook runs', async () => {
  const w = world()
  write(w.root, {
    'home/.gitconfig': `[commit]\ngpgSign = true\n[gpg]\nprogram = false\n[diff]\nnoprefix = true\nexternal = false
      [color]\nui = always\ngrep = always\n[core]\nhooksPath = ${w.root}/hooks\n[user]\nuseConfigOnly = true\n[status]\nshowUntrackedFiles = no`,
  })
  w.sh(`mkdir ../hooks; cd ../hooks; for hook in pre-commit post-checkout post-index-change reference-transaction; do
    printf '#!/bin/sh\\ntouch ${w.root}/ran; exit 1' > $hook; chmod +x $hook; done`)
  const plan = await w.start('P1', { env: { ...w.env, LANGUAGE: 'de', LC_ALL: 'C.UTF-8', GIT_DIFF_OPTS: '-u0' } })
  const { base, commit } = await plan.step('echo new > b.txt; echo c > c.txt')
  expect(await patchOf(plan.repository.store, base, commit)).toContain(
    '--- a/b.txt\n+++ b/b.txt\n@@ -1 +1 @@\n-b\n+new\n',
  )
  await expect(plan.prepare()).rejects.toMatchObject({ category: 'resource', message: expect.stringMatching(/sign/) })
  w.sh('git config commit.gpgSign false')
  expect((await plan.apply()).warnings).toEqual([expect.stringContaining("in Planchart's name")])
  expect([w.read('c.txt'), read(w.root, 'ran')]).toEqual(['c\n', null])
})

test("the commit is signed with the user's program", async () => {
  const w = world(`${COMMIT_FILES}; git config commit.gpgSign true; git config gpg.program "$PWD/../sign"`)
  write(w.root, { sign: '#!/bin/sh\ncat > /dev/null; printf "\\n[GNUPG:] SIG_CREATED \\n" >&2; echo signature\n' })
  w.sh('chmod +x ../sign')
  const plan = await w.start()
  await plan.step('echo 1 > one.txt')
  await plan.apply()
  expect(w.sh('git cat-file commit HEAD')).toContain('gpgsig signature')
})

test.each([
  ['core.autocrlf', 'git config core.autocrlf true'],
  ['text=auto', 'echo "* text=auto eol=crlf" > .gitattributes'],
])('with %s untouched files keep their bytes, and the diff shows only changed lines', async (_, setting) => {
  const crlf = LINES.replaceAll('\n', '\r\n')
  const w = world(`git init -q; ${setting}; git add -A; git commit -qm first`, { 'a.txt': crlf, 'b.txt': 'lf\n' })
  const plan = await w.start()
  write(plan.checkout.path, { 'a.txt': plan.read('a.txt').replace('two', '2') })
  const { base, commit } = await plan.step('true')
  expect((await patchOf(plan.repository.store, base, commit)).match(/^[+-]\w.*/gm)).toEqual(['-two', '+2'])
  await plan.apply()
  expect([w.read('a.txt'), w.read('b.txt'), w.sh('git status -s')]).toEqual([crlf.replace('two', '2'), 'lf\n', ''])
})

test('a repository named by inherited variables is left alone', async () => {
  const w = world(`${COMMIT_FILES}; git clone -q . ../other`)
  const other = join(w.root, 'other')
  const before = contents(other)
  await lifecycle(w, { env: { ...w.env, GIT_DIR: `${other}/.git`, GIT_INDEX_FILE: `${other}/.git/index` } })
  expect(contents(other)).toEqual(before)
})

test('ten sandboxes made at once all succeed, in private folders', async () => {
  const w = world()
  const plans = await Promise.all(Array.from({ length: 10 }, (_, n) => w.start(`P${n}`)))
  expect(plans.map((plan) => plan.read('b.txt'))).toEqual(Array(10).fill('b\n'))
  expect(statSync(join(w.dataDir, 'sandboxes')).mode & 0o777).toBe(0o700)
})

test('a project that is gone or is a bare repository, and a refusal by the disk, are resource errors', async () => {
  const w = world('git init -q --bare')
  await expect(w.start()).rejects.toMatchObject({
    category: 'resource',
    message: expect.stringMatching(/cannot work in/),
  })
  w.path = join(w.root, 'gone')
  await expect(w.start()).rejects.toMatchObject({
    category: 'resource',
    message: expect.stringMatching(/gone, is gone/),
  })
  mkdirSync(w.path)
  write(w.dataDir, { repositories: 'a file' })
  await expect(w.start()).rejects.toMatchObject({ category: 'resource', message: expect.stringMatching(/ENOTDIR/) })
})
