import { existsSync, readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { COMMIT_FILES, filesOf, read, world } from './world.ts'

const MODES = 'find . -name .git -prune -o -mindepth 1 \\( -type d -o ! -perm 644 \\) -printf "%m %P\\n" | sort -k2'
const WORK = 'mkdir -p out/deep; mkdir -m 700 keys; echo k > keys/id; chmod 600 keys/id; chmod 444 b.txt'
const AFTER_WORK = '444 b.txt\n700 keys\n600 keys/id\n755 out\n755 out/deep'
const IGNORED_DIST = `mkdir dist; echo old > dist/old.js; ${COMMIT_FILES}; echo dist/ >> .gitignore; git commit -qam ignore`

test('empty folders and permission bits are restored, exported and applied, and no tree shows them', async () => {
  const w = world()
  const plan = await w.start()
  const worked = await plan.step(WORK)
  expect([await plan.step('true'), await plan.changed()]).toEqual([worked, ['added keys/id']])
  await plan.restore(plan.first)
  expect([plan.sh(MODES), await plan.step('true')]).toEqual(['', plan.first])
  await plan.restore(worked)
  expect([plan.sh(MODES), await plan.step('true')]).toEqual([AFTER_WORK, worked])

  const imported = w.open(w.repository('P2', { id: 'other' }), worked)
  await imported.repository.unpack(await plan.repository.pack([worked]))
  await imported.checkout.create(worked, w.project())
  expect(imported.sh(MODES)).toBe(AFTER_WORK)
  await plan.apply()
  expect([w.sh(MODES), w.sh('git status -s; git log -1 --format=%B')]).toEqual([
    AFTER_WORK,
    'Do the work\n\nPlan-Id: P1',
  ])
})

test("a sandbox starts with the project's own, and a sync, a child and apply keep both sides' changes", async () => {
  const w = world(`${COMMIT_FILES}; mkdir -p tmp gone/deep; chmod 600 a.txt b.txt`)
  const plan = await w.start()
  expect(plan.sh(MODES)).toBe(w.sh(MODES))
  const child = w.open(w.repository('C1'), plan.first)
  await child.checkout.create(plan.first, w.project())
  await child.step('mkdir child')
  await plan.step('rm -r gone; chmod 644 a.txt')
  await plan.restore({ ...plan.revision, ...(await plan.repository.merge(plan.revision, child.revision)) })
  w.sh('mkdir synced')
  await plan.restore((await plan.repository.sync(plan.revision, w.project())).revision)
  expect(plan.sh(MODES)).toBe('600 b.txt\n755 child\n755 synced\n755 tmp')
  w.sh('rmdir tmp; chmod 640 b.txt')
  await plan.apply()
  expect(w.sh(MODES)).toBe('640 b.txt\n755 child\n755 synced')
})

test('an apply that is undone takes them back, and a branch says that it cannot hold them', async () => {
  const w = world(`${COMMIT_FILES}; mkdir keys`)
  const before = w.sh(MODES)
  const fault = (point) => {
    if (point === 'apply.wrote-files') throw new Error(point)
  }
  const plan = await w.start('P1', { fault })
  await plan.step(`rmdir keys; ${WORK}`)
  const { intent } = await plan.prepare()
  await expect(plan.repository.writeApply(intent, w.project())).rejects.toThrow('apply.wrote-files')
  await plan.repository.settleApply(intent, w.project())
  expect(w.sh(MODES)).toBe(before)
  const { warnings } = await plan.prepare({ kind: 'branch', name: 'review' })
  expect(warnings).toEqual([expect.stringMatching(/cannot hold.*out\/deep\//)])
})

test('what setup brings outlasts a restore, and is no work of the plan', async () => {
  const w = world()
  const plan = await w.start()
  plan.sh('mkdir cache; chmod 600 a.txt; git tag mine')
  expect((await plan.checkout.captureSetup(plan.first.commit)).commit).toBe(plan.first.commit)
  await plan.step('mkdir out')
  await plan.restore(plan.first)
  expect(plan.sh(MODES)).toBe('600 a.txt\n755 cache')
  await plan.step('mkdir out')
  await plan.apply()
  expect(w.sh(MODES)).toBe('755 out')
})

test('a sandbox from before extras were held does not read as edited', async () => {
  const plan = await world().start()
  const notes = join(plan.checkout.path, '../tracker/notes.json')
  const { subfolder, base, spared, emptySubmodules } = JSON.parse(readFileSync(notes, 'utf8'))
  writeFileSync(notes, JSON.stringify({ subfolder, base, spared, emptySubmodules }))
  plan.sh('rm -r ../tracker/last-look.json ../tracker/mirror; mkdir empty; chmod 600 a.txt')
  expect(await plan.checkout.peek(plan.first.commit)).toBe(plan.first.commit)
  expect([await plan.step('true'), await plan.step('true')]).toEqual([plan.first, plan.first])
  await plan.step('echo 1 > one.txt')
  await plan.restore(plan.first)
  expect(Object.keys(filesOf(plan.checkout.path))).toEqual(['.gitignore', 'a.txt', 'b.txt', 'empty'])
})

test('extras from elsewhere reach nothing outside the sandbox', async () => {
  const w = world(`mkdir ../out; ln -s "$PWD/../out" link; ${COMMIT_FILES}`)
  const plan = await w.start()
  const { store } = plan.repository
  const entries = ['../up/', 'link/in/', '.git/x/', 'fine/'].map((path) => [path, 'empty'])
  const message = `x\n\nPlanchart-Extras: ${JSON.stringify([...entries, ['link', 0], ['link/', 0]])}`
  await plan.restore({ ...plan.first, commit: await store.commit(await store.treeOf(plan.first.commit), [], message) })
  const made = ['../up', 'link/in', '.git/x', 'fine'].filter((path) => existsSync(join(plan.checkout.path, path)))
  expect([made, w.sh('stat -c %a ../out')]).toEqual([['fine'], '755'])
})

test('an edit that keeps size and time is seen by a peek, a checkpoint and a restore', async () => {
  const plan = await world().start()
  const edit = (text) => `echo ${text} > b.txt; touch -t 200001010000 b.txt`
  await plan.step(edit(0))
  for (const digit of '123') {
    plan.sh(edit(digit))
    expect(plan.sh(`git show ${await plan.checkout.peek(plan.revision.commit)}:b.txt`)).toBe(digit)
    expect(plan.sh(`git show ${(await plan.step('true')).commit}:b.txt`)).toBe(digit)
    plan.sh(edit('x'))
    await plan.restore(plan.revision)
    expect(plan.read('b.txt')).toBe(`${digit}\n`)
    await plan.step(edit(digit))
  }
})

test('what a step stages among ignored files is held, also in a sandbox that is made anew', async () => {
  const w = world(IGNORED_DIST)
  const plan = await w.start()
  await plan.step(
    'git mv dist/old.js dist/new.js; echo x | tee x.log > y.log; git add -f x.log; git add --chmod=+x b.txt',
  )
  await plan.checkout.create(plan.revision, w.project())
  await plan.step('git add a.txt; echo tmp >> .gitignore')
  await plan.apply()
  expect(w.sh('git ls-files dist "*.log"; git ls-files -s b.txt | cut -c1-6')).toBe('dist/new.js\nx.log\n100755')
})

test('a tracked, ignored file that one step deletes and the next builds again is an edit', async () => {
  const plan = await world(IGNORED_DIST).start()
  await plan.step('rm -r dist')
  await plan.step('mkdir dist; echo new | tee dist/old.js > dist/other.js')
  expect(await plan.changed()).toEqual(['modified dist/old.js'])
})

test("a file that a step untracks leaves the commit, and stays on the user's disk", async () => {
  const w = world(`echo secret > .env; ${COMMIT_FILES}`)
  const plan = await w.start()
  await plan.step('git rm -q --cached .env; echo .env >> .gitignore')
  await plan.checkout.create(plan.revision, w.project())
  await plan.step('mkdir more')
  await plan.apply()
  expect([w.read('.env'), w.sh('git ls-files .env; git status -s')]).toEqual(['secret\n', ''])
})

test('a step that runs again finds the index, commits, tags and stash as the first try did', async () => {
  const plan = await world().start()
  const state = 'git status -sb; git log --format=%s; git tag; git stash list'
  await plan.step('echo 1 > one.txt; echo 2 > b.txt')
  const saved = await plan.step(
    'git add one.txt; git commit -qm one; git tag v1; git stash -q; git stash apply -q --index',
  )
  const before = plan.sh(state)
  plan.sh('git commit -qam two; git tag v2; git stash drop -q; git checkout -qb other')
  await plan.restore(saved)
  expect(plan.sh(state)).toBe(before)
  await plan.restore(plan.first)
  expect(plan.sh('git tag; git stash list; git status -s')).toBe('')
  plan.sh('git gc -q --prune=now')
  await plan.restore(saved)
  expect(plan.sh('git status -s')).toBe(' M b.txt\n?? one.txt')
})

test('a new attribute converts what a step has renormalized, written or untracked', async () => {
  const w = world(COMMIT_FILES, { tracked: 'a\r\n', untracked: 'b\r\n' })
  const plan = await w.start()
  await plan.step("printf 'c\\r\\n' > written; git rm -q --cached untracked; touch -t 200001010000 *")
  await plan.step('true')
  await plan.step('echo "* text=auto" > .gitattributes; git add --renormalize .')
  await plan.apply()
  expect(w.sh('git show HEAD:tracked HEAD:untracked HEAD:written')).toBe('a\nb\nc')
})

test('a new attribute does not bring back a file that an earlier step has untracked and ignored', async () => {
  const w = world(COMMIT_FILES, { '.env': 'secret\n' })
  const plan = await w.start()
  await plan.step('git rm -q --cached .env; echo .env > .gitignore')
  await plan.step('echo "* text=auto" > .gitattributes')
  await plan.apply()
  expect(w.sh('git ls-tree --name-only HEAD; cat .env')).toBe('.gitattributes\n.gitignore\nsecret')
})

test('a new attribute converts no other file, however soon after the checkout it comes', async () => {
  const w = world(COMMIT_FILES, { 'old.txt': 'a\r\n' })
  const plan = await w.start()
  for (const script of ['touch first', 'echo "*.txt text" > .gitattributes', 'touch second', 'true'])
    await plan.step(script)
  for (const script of ['true', 'touch stray']) {
    plan.sh(script)
    await plan.restore(plan.revision)
  }
  await plan.step('true')
  await plan.apply()
  expect(w.sh('git diff --name-only HEAD^ HEAD; wc -c < old.txt')).toMatch(/^.gitattributes\nfirst\nsecond\n *3$/)
})

test('a pipe is named, and is refused in the place of a file', async () => {
  const plan = await world().start()
  await plan.step('mkfifo pipe')
  expect(plan.warnings).toEqual([expect.stringMatching(/cannot hold a pipe.*: pipe/)])
  await expect(plan.step('rm b.txt; mkfifo b.txt')).rejects.toThrow(/in the place of a file: b\.txt/)
})

test('what an unfinished step left that cannot be held is set aside, and the rest is saved', async () => {
  const w = world(`${COMMIT_FILES}; git config filter.bad.clean false; git config filter.bad.required true`)
  const plan = await w.start()
  await plan.step('git init -q earlier; echo "*.x filter=bad" > .gitattributes')
  const before = filesOf(plan.checkout.path)
  plan.sh('echo fine > a.txt; rm b.txt; mkfifo b.txt; git init -q cloned; echo mine > new.x')
  const aside = join(w.root, 'aside')
  const { commit, warnings } = await plan.checkout.capture(plan.revision.commit, 'partial', aside)
  expect(warnings.join('\n')).toMatch(/moved to .*: b\.txt, cloned\.\n.*moved to .*: new\.x\. .*filter/)
  expect([plan.sh(`git show ${commit}:a.txt`), read(aside, 'new.x')]).toEqual(['fine', 'mine\n'])
  await plan.restore(plan.revision)
  expect(filesOf(plan.checkout.path)).toEqual(before)
})
