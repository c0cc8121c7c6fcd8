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
