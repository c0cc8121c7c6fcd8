import { execFile } from 'node:child_process'
import { join } from 'node:path'
import { promisify } from 'node:util'
import { expect, test } from 'vitest'

const EXAMPLE = join(import.meta.dirname, '../../dist/scripts/examples/langgraph-agent.js')

test('a graph of LangGraph runs three times, and no answer is paid for or note written twice', async () => {
  // With no more than the PATH, no setting of this machine's can turn LangSmith's tracing on.
  const { stdout } = await promisify(execFile)(process.execPath, [EXAMPLE], { env: { PATH: process.env.PATH } })
  expect(stdout.trimEnd().split('\n')).toEqual([
    'stopped: authentication',
    'waiting: approval',
    'Write the notes / That is note 1 / That is note 2 / I wrote two notes.',
    '3 answers, 2 notes',
    'Search is faster.',
    'Exports are smaller.',
  ])
})
