import { expect, test } from 'vitest'
import { simulate } from './simulate.ts'

const TIMEOUT_MS = 300_000

const kindsOf = (tally: object, prefix: string) => Object.keys(tally).filter((kind) => kind.startsWith(prefix))

test('plans with no project lose and repeat nothing, and all come to an end', { timeout: TIMEOUT_MS }, async () => {
  const tally = await simulate({ seed: 36, runs: 80, hasProject: false })
  expect(tally['plan applied']).toBeGreaterThan(40)
  expect(kindsOf(tally, 'crash at ').length).toBeGreaterThan(5)
  for (const kind of ['call replayed', 'wait ended', 'undo: ', 'undo: undo', 'undo failed'])
    expect(kindsOf(tally, kind)).not.toEqual([])
  expect(Object.keys(tally)).toEqual(expect.arrayContaining(['command: edit', 'command: validate']))
  for (const point of ['call.captured', 'wait.opened', 'undo.ran']) {
    expect([...kindsOf(tally, `crash at ${point}`), ...kindsOf(tally, `fault at ${point}`)]).not.toEqual([])
  }
})

test('plans on a repository end with exactly the expected files', { timeout: TIMEOUT_MS }, async () => {
  const tally = await simulate({ seed: 1, runs: 8, hasProject: true })
  expect(tally['plan applied']).toBeGreaterThan(4)
  for (const kind of ['command: undo', 'command: apply in steps']) expect(tally[kind]).toBeGreaterThan(0)
  expect(kindsOf(tally, 'crash at ')).not.toEqual([])
})
