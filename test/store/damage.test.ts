import { cpSync, readdirSync, readFileSync, truncateSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import type { Level } from 'level'
import { expect, test } from 'vitest'
import { dataFolder, inProcess, next, open, withLevel } from './fixtures.ts'

const DAMAGED = { code: 'STORE_DAMAGED' }

async function threePlans() {
  const dataDir = dataFolder()
  const store = open(dataDir)
  for (const id of 'ABC') {
    for (const revision of [1, 2, 3]) await store.append(next(id, revision, { body: `body-${id}-${revision}` }))
  }
  await store.putDocument('c', 'k', 'document-text')
  await store.close()
  return dataDir
}

function fileOf(dataDir: string, extension: string) {
  const journal = join(dataDir, 'journal')
  return join(journal, readdirSync(journal).findLast((name) => name.endsWith(extension))!)
}

function flip(file: string, text: string) {
  const bytes = readFileSync(file)
  expect(bytes.includes(text)).toBe(true)
  bytes[bytes.indexOf(text) + text.length - 1]! ^= 1
  writeFileSync(file, bytes)
}

/** Dies with its writes still in LevelDB's log. */
async function crashAfter(dataDir: string, writes: string) {
  const body = `const store = levelStore(dataDir, { thread: false }); ${writes}; process.kill(process.pid, 'SIGKILL')`
  await inProcess(dataDir, body).exited
}

test('a flipped bit in a record spoils that plan alone, which can still be found and removed', async () => {
  const dataDir = await threePlans()
  flip(fileOf(dataDir, '.ldb'), 'body-B-3')
  const store = open(dataDir)
  await expect(store.read('B')).rejects.toMatchObject(DAMAGED)
  const appends = await Promise.allSettled([store.append(next('B', 4)), store.append(next('A', 4))])
  expect(appends).toMatchObject([{ reason: DAMAGED }, { value: true }])
  expect(await store.list({ terms: ['all'], limit: 2 })).toMatchObject({
    plans: [{ id: 'C' }],
    damaged: [{ planId: 'B' }],
  })
  expect(await store.verify()).toEqual([
    {
      planId: 'B',
      message: 'Plan B is damaged: its record fails its checksum. What is left: no record, and events 1 to 3.',
    },
  ])
  expect(await store.findIds('plan', 'B', 2)).toEqual([{ id: 'B', planId: 'B' }])
  await store.remove('B')
  expect([await store.verify(), await store.findKey('key-B'), await store.findKey('key-C')]).toEqual([
    [],
    undefined,
    'C',
  ])
})

test('a flipped bit in an event leaves those before it readable', async () => {
  const dataDir = await threePlans()
  flip(fileOf(dataDir, '.ldb'), 'event-B-3')
  const store = open(dataDir)
  await expect(store.events('B', 0, 10)).rejects.toMatchObject(DAMAGED)
  expect(await store.events('B', 0, 2)).toHaveLength(2)
  expect(await store.verify()).toEqual([
    { planId: 'B', message: expect.stringContaining('its record, and events 1 to 2') },
  ])
})

test('a damaged document is refused until it is written again', async () => {
  const dataDir = await threePlans()
  flip(fileOf(dataDir, '.ldb'), 'document-text')
  const store = open(dataDir)
  await expect(store.getDocument('c', 'k')).rejects.toMatchObject(DAMAGED)
  await expect(store.listDocuments('c')).rejects.toMatchObject(DAMAGED)
  expect(await store.verify()).toEqual([{ planId: null, message: '"k" in c is damaged: it fails its checksum.' }])
  await store.putDocument('c', 'k', 1)
  expect(await store.verify()).toEqual([])
})

test('no record, event, index entry or document can vanish or change unnoticed', async () => {
  const dataDir = await threePlans()
  const entries = await withLevel(dataDir, (level) => level.iterator().all())
  const chosen = entries.filter(([key]) => /^[dv] /.test(key) || /^(?!o)[^13]*B[^13]*$/.test(key))
  expect(chosen.map(([key]) => key[0]).join('')).toBe('adekpstvz')
  for (const [key, value] of chosen) {
    for (const spoil of [(level: Level) => level.del(key), (level: Level) => level.put(key, `${value}?`)]) {
      await withLevel(dataDir, spoil)
      const store = open(dataDir)
      expect(await store.verify(), key).not.toEqual([])
      await store.close()
    }
    await withLevel(dataDir, (level) => level.put(key, value))
  }
})

test('an earlier record that resurfaces is not taken for the latest', async () => {
  const dataDir = await threePlans()
  const earlier = await withLevel(dataDir, (level) => level.get('p A'))
  await crashAfter(dataDir, `await store.append(next('A', 4))`)
  await withLevel(dataDir, (level) => level.put('p A', earlier))
  await expect(open(dataDir).read('A')).rejects.toThrow('its record is older than its events')
})

test('writes that LevelDB drops from the middle of its log are reported, for just the plans that they touched', async () => {
  const dataDir = await threePlans()
  await crashAfter(
    dataDir,
    `await store.append(next('A', 4))
     await Promise.all([store.append(next('B', 4)), store.append(next('C', 4)), store.append(next('D')),
       store.putDocument('c', 'k', 'dropped'), store.putDocument('c', 'rewritten', 'x'.repeat(40_000))])
     await store.append(next('B', 5))
     await store.remove('C')
     await store.putDocument('c', 'rewritten', 'whole')
     await store.append(next('A', 5))`,
  )
  flip(fileOf(dataDir, '.log'), 'dropped')
  const first = open(dataDir)
  expect(await first.events('A', 0, 10)).toHaveLength(5)
  await first.close()
  const store = open(dataDir)
  for (const id of 'BD') await expect(store.read(id)).rejects.toThrow('lost a write that was on disk')
  await expect(store.getDocument('c', 'k')).rejects.toMatchObject(DAMAGED)
  expect([await store.read('C'), (await store.getDocument('c', 'rewritten'))?.value]).toEqual([undefined, 'whole'])
  expect((await store.verify()).map(({ planId }) => planId)).toEqual(['B', null, 'D'])
})

test('a log that lost its end is reported, and stays mended once it is', async () => {
  const dataDir = await threePlans()
  await crashAfter(dataDir, `await store.append(next('A', 4))`)
  truncateSync(fileOf(dataDir, '.log'), 10)
  await expect(inProcess(dataDir, `await levelStore(dataDir).read('B')`).exited).resolves.toBe(0)
  const store = open(dataDir)
  await expect(store.read('A')).rejects.toMatchObject(DAMAGED)
  await store.close()
  await crashAfter(dataDir, `await store.remove('A'); await store.append(next('A'))`)
  expect(await open(dataDir).verify()).toEqual([])
})

test('a check goes on past a long damaged plan', async () => {
  const dataDir = dataFolder()
  const store = open(dataDir)
  await Promise.all(Array.from({ length: 1200 }, (_, index) => store.append(next('A', index + 1))))
  await store.append(next('Z'))
  await store.close()
  await withLevel(dataDir, (level) => level.batch().del('p A').del('t all Z').write())
  expect((await open(dataDir).verify()).map(({ planId }) => planId)).toEqual(['A', 'Z'])
})

test('a table that cannot be read at all is reported', async () => {
  const dataDir = await threePlans()
  const table = fileOf(dataDir, '.ldb')
  writeFileSync(table, readFileSync(table).fill(0))
  const store = open(dataDir)
  await expect(store.read('A')).rejects.toMatchObject(DAMAGED)
  expect(await store.verify()).toMatchObject([{ planId: null }])
})

test('no bad byte in a table ends the process, or makes a plan read wrongly without a report', async () => {
  const original = await threePlans()
  const table = readFileSync(fileOf(original, '.ldb'))
  // The end of a table holds its filter, its index and its footer.
  for (let at = 0; at < table.length; at += at < table.length - 300 ? 97 : 11) {
    const dataDir = dataFolder()
    cpSync(original, dataDir, { recursive: true })
    writeFileSync(fileOf(dataDir, '.ldb'), table.with(at, table[at]! ^ 0x55))
    const store = open(dataDir)
    const reported = (await store.verify()).length > 0
    for (const id of 'ABC') {
      const [outcome] = await Promise.allSettled([store.read(id)])
      if (outcome.status === 'fulfilled') expect(outcome.value?.body, `byte ${at}`).toBe(`body-${id}-3`)
      else expect([outcome.reason.code, reported], `byte ${at}`).toEqual(['STORE_DAMAGED', true])
    }
    await store.close()
  }
})

test('a table that would abort LevelDB refuses the store, untouched, until it is restored', async () => {
  const dataDir = await threePlans()
  const file = fileOf(dataDir, '.ldb')
  const sound = readFileSync(file)
  // The second byte of a table is the length of its first key.
  const bad = sound.with(1, 3)
  writeFileSync(file, bad)
  const store = open(dataDir)
  const message = expect.stringMatching(`${file} is damaged.* from a backup`)
  await expect(store.read('A')).rejects.toMatchObject({ ...DAMAGED, message })
  expect(await store.verify()).toEqual([{ planId: null, message }])
  expect(readFileSync(file)).toEqual(Buffer.from(bad))

  writeFileSync(file, sound)
  expect([(await store.read('A'))?.body, await store.verify()]).toEqual(['body-A-3', []])
})

test('a table that decays unseen is refused by every handle, once a check has found it', async () => {
  const dataDir = await threePlans()
  const file = fileOf(dataDir, '.ldb')
  const holder = open(dataDir)
  await holder.read('A')
  writeFileSync(file, readFileSync(file).with(1, 3))
  expect(await holder.verify()).toMatchObject([{ planId: null }])
  await expect(holder.read('A')).rejects.toMatchObject(DAMAGED)
  await holder.close()
  await expect(open(dataDir).read('A')).rejects.toThrow(`${file} is damaged`)
})

test('a table that LevelDB forgets, because its manifest was cut short, is reported', async () => {
  const dataDir = await threePlans()
  const journal = join(dataDir, 'journal')
  const manifest = join(journal, readFileSync(join(journal, 'CURRENT'), 'utf8').trim())
  truncateSync(manifest, readFileSync(manifest).length - 1)
  await expect(open(dataDir).read('A')).rejects.toMatchObject(DAMAGED)
})
