import { expect, test } from 'vitest'
import { compareWithGit } from './differential.ts'

test('random file, index and attribute operations end in a plan as they do with plain git', async () => {
  const tally = await compareWithGit({ seed: 1, runs: 4 })
  expect(Math.min(...Object.values(tally))).toBeGreaterThan(3)
})
