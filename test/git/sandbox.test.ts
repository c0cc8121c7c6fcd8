import { join } from 'node:path'
import { expect, test } from 'vitest'
import { Checkout } from '../../store/git/index.ts'
import { read, world } from './world.ts'

test('a sandbox with a name has its files in a folder of that name', async () => {
  const w = world()
  const { repository, revision } = await w.start()
  const checkout = new Checkout(repository, join(w.dataDir, 'named'), 'shop')
  await checkout.create(revision, w.project())
  w.sh('echo new > b.txt', checkout.path)
  const { commit } = await checkout.capture(revision.commit, 'step')
  expect(read(w.dataDir, 'named/files/shop/b.txt')).toBe('new\n')
  expect(w.sh(`git show ${commit}:b.txt`, checkout.path)).toBe('new')
})

test('ignored files are named by their topmost folders', async () => {
  const plan = await world().start()
  await plan.step('mkdir -p logs/old src; touch logs/old/1.log logs/2.log src/a.c src/é.log')
  expect(await plan.checkout.ignoredPaths()).toEqual(['logs/', 'src/é.log'])
  await plan.checkout.remove()
  expect(await plan.checkout.ignoredPaths()).toEqual([])
})

test('git in a sandbox without its .git does not find the repository around the data folder', async () => {
  const w = world()
  w.dataDir = join(w.path, '.plans')
  w.sh('mkdir .plans; echo unsaved > b.txt')
  const plan = await w.start()
  expect(() => plan.sh('rm -rf .git; git reset --hard')).toThrow(/not a git repository/)
  await plan.step('git init -q; echo 1 > one.txt')
  expect([w.read('b.txt'), await plan.changed()]).toEqual(['unsaved\n', ['added one.txt']])
  expect(await plan.apply()).toMatchObject({ filesChanged: 1 })
})
