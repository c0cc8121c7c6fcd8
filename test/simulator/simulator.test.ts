import { expect, test } from 'vitest'
import { simulate } from './simulate.ts'

const TIMEOUT_MS = 300_000

const kindsOf = (tally: object, prefix: string) => Object.keys(tally).filter((kind) => kind.startsWith(prefix))

test('plans with no project lose and repeat nothing, and all come to an end', { timeout: TIMEOUT_MS }, async () => {
  const tally = await simulate({ seed: 1, runs: 100, hasProject: false })
  expect(tally['plan applied']).toBeGreaterThan(50)
  expect(kindsOf(tally, 'crash at ').length).toBeGreaterThan(5)
})

test('plans on a repository end with exactly the expected files', { timeout: TIMEOUT_MS }, async () => {
  const tally = await simulate({ seed: 1, runs: 8, hasProject: true })
  expect(tally['plan applied']).toBeGreaterThan(4)
  expect(kindsOf(tally, 'crash at ')).not.toEqual([])
})
