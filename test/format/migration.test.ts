import { readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { dataFolder, inProcess, next, open } from '../store/fixtures.ts'

// The two formats hold the same records, so a journal is put back to format 1 by its FORMAT file alone.

const [ONE, TWO] = ['planchart journal 1\n', 'planchart journal 2\n']
const formatFile = (dataDir: string) => join(dataDir, 'journal/FORMAT')
const formatOf = (dataDir: string) => readFileSync(formatFile(dataDir), 'utf8')

/** A journal of format 1, and a process that is running plan A in it until it is told to let go. */
async function atWork() {
  const dataDir = dataFolder()
  const runner = inProcess(
    dataDir,
    `const store = levelStore(dataDir)
     await store.append(next('A', 1, { owner: store.self, terms: ['in-hand'] }))
     await new Promise((resolve) => process.stdin.once('data', resolve) && console.log('running'))
     await store.close()
     console.log('closed')`,
  )
  await runner.line()
  const reader = open(dataDir)
  await reader.read('A')
  await reader.close()
  writeFileSync(formatFile(dataDir), ONE)
  return { dataDir, runner }
}

test('a store is not migrated under a process that runs a plan, and is once that has died', async () => {
  const { dataDir, runner } = await atWork()
  const store = open(dataDir, { thread: true })
  const refusal = { code: 'STORE_BUSY', message: expect.stringMatching(`process ${runner.child.pid} on .* plan A `) }
  await expect(store.read('A')).rejects.toMatchObject(refusal)
  await expect(store.append(next('B'))).rejects.toMatchObject(refusal)
  expect(formatOf(dataDir)).toBe(ONE)

  await runner.kill()
  expect([(await store.read('A'))?.revision, await store.read('B'), await store.verify()]).toEqual([1, undefined, []])
  expect(formatOf(dataDir)).toBe(TWO)
})

test('a process that lives on, but has closed its store, holds no migration up', async () => {
  const { dataDir, runner } = await atWork()
  runner.child.stdin.write('\n')
  await runner.line()
  expect(await open(dataDir).append(next('A', 2))).toBe(true)
  expect(formatOf(dataDir)).toBe(TWO)
})

test('a migration that was killed is done again, also by several handles at once', async () => {
  const dataDir = dataFolder()
  const writer = open(dataDir)
  await writer.append(next('A'))
  await writer.close()
  writeFileSync(formatFile(dataDir), ONE)
  writeFileSync(`${formatFile(dataDir)}.new`, 'planchart jou')

  const reads = await Promise.all([1, 2, 3].map(() => open(dataDir).read('A')))
  expect(reads).toEqual(Array(3).fill(next('A').plan))
  expect(formatOf(dataDir)).toBe(TWO)
})
