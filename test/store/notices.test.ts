import { once } from 'node:events'
import { appendFileSync, statSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test, vi } from 'vitest'
import type { Change } from '../../store/store.ts'
import { dataFolder, inProcess, next, open } from './fixtures.ts'

function listen(dataDir: string) {
  const changes: Change[] = []
  open(dataDir).subscribe((change) => changes.push(change))
  return (change: Change) => vi.waitFor(() => expect(changes).toContainEqual(change), 10_000)
}

test('a subscriber that came before the folder hears another process', async () => {
  const dataDir = dataFolder()
  const hears = listen(dataDir)
  inProcess(dataDir, `await levelStore(dataDir).append(next('A'))`)
  await hears({ kind: 'plan', id: 'A' })
})

test('the notice file stays small, and subscribers are told when it starts afresh', async () => {
  const dataDir = dataFolder()
  const store = open(dataDir)
  await store.append(next('A'))
  const hears = listen(dataDir)
  for (let count = 0; count < 15; count++) await store.putDocument('c', 'k'.repeat(100_000), count)
  await store.append(next('A', 2))
  await hears({ kind: 'unknown' })
  await hears({ kind: 'plan', id: 'A' })
  expect(statSync(join(dataDir, 'run/notices')).size).toBeLessThan(500_000)
})

test('a notice that was cut short counts as missed, and does not hide the next', async () => {
  const dataDir = dataFolder()
  const store = open(dataDir)
  await store.append(next('A'))
  const hears = listen(dataDir)
  appendFileSync(join(dataDir, 'run/notices'), '[2,"cut sh')
  await store.append(next('B'))
  await hears({ kind: 'unknown' })
  await hears({ kind: 'plan', id: 'B' })
})

test('a subscriber that throws becomes a warning', async () => {
  const dataDir = dataFolder()
  open(dataDir).subscribe(() => {
    throw new Error('on purpose')
  })
  const warned = once(process, 'warning')
  await open(dataDir).append(next('A'))
  expect(String(await warned)).toContain('A store subscriber threw: Error: on purpose')
})
