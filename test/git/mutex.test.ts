import { readdirSync } from 'node:fs'
import { join } from 'node:path'
import { expect, onTestFinished, test, vi } from 'vitest'
import { withMutex } from '../../store/git/mutex.ts'
import { world } from './world.ts'

test('a waiter gives up on a holder that never lets go, names it, and leaves nothing behind', async () => {
  const { dataDir } = world('true')
  const lock = join(dataDir, 'lock')
  let now = 0
  const clock = vi.spyOn(Date, 'now').mockImplementation(() => (now += 60_000))
  onTestFinished(() => clock.mockRestore())
  await expect(withMutex(lock, () => withMutex(lock, async () => 'never'))).rejects.toMatchObject({
    category: 'resource',
    message: expect.stringContaining(`Process ${process.pid} has held`),
  })
  expect(readdirSync(dataDir)).toEqual([])
})
