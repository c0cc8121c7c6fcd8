import { expect, test, vi } from 'vitest'
import { cachedProject, INSTALL } from '../support/cached-setup.ts'
import { steps } from '../support/world.ts'

test('a confined plan has entries of its own, and cannot read or write the cache', async () => {
  // A confined command has a /dev of its own, so it cannot work in /dev/shm.
  vi.stubEnv('TMPDIR', '/tmp')
  const { world, run, entries } = cachedProject()
  await run()
  const file = `${entries()[0]}/0`
  const confined = { confine: { write: [world.root] }, steps: steps(`! cat ${file} && ! echo v9 > ${file}`) }
  expect([(await run(INSTALL, confined)).runs, (await run(INSTALL, confined)).runs]).toEqual([1, 0])
  const { runs, sandbox } = await run()
  expect([runs, world.read('deps/installed', sandbox)]).toEqual([0, 'v1\n'])
})
