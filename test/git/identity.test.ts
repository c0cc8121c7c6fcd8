import { join } from 'node:path'
import { expect, test } from 'vitest'
import { gitVersion, identifyProject, isSameProject, withoutGitVariables } from '../../store/git/index.ts'
import { COMMIT_FILES, world, wrapGit } from './world.ts'

test('a repository is the same project after a rewrite or as a clone, but not once it is replaced', async () => {
  const w = world(`mkdir app; touch app/x; ${COMMIT_FILES}; git clone -q . ../clone; mkdir ../plain`)
  const identify = (path) => identifyProject(join(w.root, path), w.env)
  const recorded = await identify('project')
  const isSame = async (path) => isSameProject(recorded, await identify(path))
  expect(await Promise.all(['clone', 'plain', 'project/app'].map(isSame))).toEqual([true, false, false])
  expect([(await identify('project/app')).subfolder, await identify('gone')]).toEqual(['app', undefined])
  expect(isSameProject(await identify('plain'), await identify('home'))).toBe(true)
  w.sh('git commit -q --amend -m rewritten')
  expect(await isSame('project')).toBe(true)
  w.sh('mv .git ../old.git; git init -q')
  expect(await isSame('project')).toBe(false)
})

test('shallow clones of one origin are the same project, though they share no commit', async () => {
  const clone = (name) => `git clone -q --depth 1 "file://$PWD" ../${name}`
  const w = world(`${COMMIT_FILES}; ${clone('monday')}; git commit -q --allow-empty -m next; ${clone('tuesday')}`)
  const clones = await Promise.all(['monday', 'tuesday'].map((name) => identifyProject(join(w.root, name), w.env)))
  expect(isSameProject(...clones)).toBe(true)
})

test('a shallow clone of a repository with no origin is the same project, while it has the commit that was its tip', async () => {
  const w = world(`${COMMIT_FILES}; git commit -q --allow-empty -m second; git commit -q --allow-empty -m third`)
  const recorded = await identifyProject(w.path, w.env)
  w.sh('git commit -q --allow-empty -m fourth; git clone -q --depth 2 "file://$PWD" ../shallow')
  expect(isSameProject(recorded, await identifyProject(join(w.root, 'shallow'), w.env, [recorded]))).toBe(true)
})

test("git's version is judged, and a missing git is no error", async () => {
  const w = world('true')
  expect(await gitVersion(w.env)).toEqual({ text: w.sh('git version').split(' ')[2], supported: true })
  expect(await gitVersion(w.env)).toBe(await gitVersion(w.env))
  expect(await gitVersion(wrapGit(w, 'echo git version 2.37.9; exit'))).toEqual({ text: '2.37.9', supported: false })
  expect(await gitVersion({ PATH: w.path })).toBeUndefined()
})

test('a git that is killed is a failure, though it printed nothing', async () => {
  const w = world()
  await expect(identifyProject(w.path, wrapGit(w, 'kill -9 $$'))).rejects.toThrow(/git rev-parse failed.*stopped/)
})

test('only the variables that locate a repository are dropped', () => {
  const kept = { GIT_SSH_COMMAND: 'ssh', GIT_AUTHOR_NAME: 'Ada', PATH: '/bin' }
  expect(withoutGitVariables({ ...kept, GIT_DIR: 'x', GIT_INDEX_FILE: 'y', GIT_WORK_TREE: 'z' })).toEqual(kept)
})

test('a long history is not read to its root, and its clones are known all the same', async () => {
  const w = world('git init -q -b main')
  const commit = 'commit refs/heads/main\\ncommitter A <a@example.com> 0 +0000\\ndata 0\\n'
  w.sh(`for i in $(seq 1200); do printf '${commit}'; done | git fast-import --quiet; git clone -q . ../clone`)
  const [recorded, root] = [await identifyProject(w.path, w.env), w.sh('git rev-list --max-parents=0 HEAD')]
  expect(recorded.git.rootCommits).toEqual(w.sh('git rev-parse HEAD HEAD~999').split('\n'))
  const ofFirstRelease = { ...recorded, git: { ...recorded.git, rootCommits: [root], shallow: false } }

  const clone = join(w.root, 'clone')
  const isSame = async (known) => isSameProject(known, await identifyProject(clone, w.env, [known]))
  w.sh('git reset -q HEAD~50', clone)
  expect([await isSame(recorded), await isSame(ofFirstRelease)]).toEqual([true, true])
  w.sh('git checkout -q --orphan other; git commit -q --allow-empty -m other', clone)
  expect([await isSame(recorded), await isSame(ofFirstRelease)]).toEqual([false, false])
})
