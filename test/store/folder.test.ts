import { execFileSync } from 'node:child_process'
import { cpSync, existsSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { dataFolder, inProcess, next, open, withLevel } from './fixtures.ts'

async function written() {
  const dataDir = dataFolder()
  const store = open(dataDir)
  await store.append(next('AB', 1, { terms: ['é t'] }))
  await store.close()
  return dataDir
}

function contents(folder: string) {
  return readdirSync(folder, { recursive: true, encoding: 'utf8' }).map((name) => {
    const stats = statSync(join(folder, name))
    return [name, stats.mtimeMs, stats.isFile() && readFileSync(join(folder, name), 'hex')]
  })
}

test('the folder is made on first use, for its user alone', async () => {
  const dataDir = dataFolder()
  await open(dataDir, { thread: true }).close()
  expect(existsSync(dataDir)).toBe(false)
  await open(dataDir).read('A')
  expect(statSync(dataDir).mode & 0o777).toBe(0o700)
  expect(readdirSync(dataDir)).toEqual(['journal', 'run'])
})

test('format 1 keeps its keys and values', async () => {
  expect(await withLevel(await written(), (level) => level.iterator().all())).toMatchInlineSnapshot(`
    [
      [
        "a part-AB-1 AB",
        "63509d59",
      ],
      [
        "b",
        "47cc1be01",
      ],
      [
        "b 1",
        "1fa5a1fc1",
      ],
      [
        "e AB 0000000001",
        "62af36b0{"sequence":1,"text":"event-AB-1"}",
      ],
      [
        "k key-AB",
        "0c7456f4"AB"",
      ],
      [
        "o AB 0000000001",
        "493e1cdf["part-AB-1"]",
      ],
      [
        "p AB",
        "f4c9023b[1,1,"key-AB",["é t"]]
    {"owner":null,"body":{}}",
      ],
      [
        "s BA",
        "a317ca0f",
      ],
      [
        "t ~00e9!0020t AB",
        "15ff750f",
      ],
      [
        "z 1-BA-trap AB",
        "7191ea82",
      ],
    ]
  `)
})

test('a newer format is refused and left untouched', async () => {
  const dataDir = await written()
  writeFileSync(join(dataDir, 'journal/FORMAT'), 'planchart journal 99\n')
  const before = contents(dataDir)
  await expect(open(dataDir, { thread: true }).verify()).rejects.toMatchObject({ code: 'STORE_TOO_NEW' })
  const store = open(dataDir)
  await expect(store.append(next('B', 1, { owner: store.self }))).rejects.toMatchObject({ code: 'STORE_TOO_NEW' })
  expect(contents(dataDir)).toEqual(before)
})

test('an unreadable format is damage', async () => {
  const dataDir = await written()
  writeFileSync(join(dataDir, 'journal/FORMAT'), 'planchart journal ?\n')
  expect(await open(dataDir).verify()).toEqual([{ planId: null, message: expect.stringContaining('names no format') }])
})

test('a database without its list of tables is not taken for a new one', async () => {
  const dataDir = await written()
  const current = readFileSync(join(dataDir, 'journal/CURRENT'))
  rmSync(join(dataDir, 'journal/CURRENT'))
  const store = open(dataDir)
  await expect(store.read('AB')).rejects.toMatchObject({ code: 'STORE_DAMAGED' })
  writeFileSync(join(dataDir, 'journal/CURRENT'), current)
  expect(await store.read('AB')).toMatchObject({ revision: 1 })
})

test('a copy of the journal alone holds everything, and no owner', async () => {
  const [dataDir, copy] = [await written(), dataFolder()]
  const { self } = open(dataDir)
  cpSync(join(dataDir, 'journal'), join(copy, 'journal'), { recursive: true })
  const store = open(copy)
  expect([await store.findKey('key-AB'), await store.isAlive(self), await store.verify()]).toEqual(['AB', false, []])
})

test('a folder that cannot be made is an I/O error, until it can', async () => {
  const dataDir = dataFolder()
  writeFileSync(dataDir, '')
  const store = open(dataDir, { thread: true })
  await expect(store.read('A')).rejects.toMatchObject({ code: 'IO_ERROR', message: expect.stringContaining(dataDir) })
  rmSync(dataDir)
  expect(await store.append(next('A'))).toBe(true)
})

test.runIf(process.platform === 'linux')(
  'a full disk loses nothing, and the handle goes on once there is room',
  async () => {
    const dataDir = dataFolder()
    const body = `const store = levelStore(dataDir)
    let revision = 1
    const append = async () => (await store.append(next('A', revision, { body: 'x'.repeat(3000) }))) && revision++
    const told = () => new Promise((resolve) => process.stdin.once('data', resolve))
    await append()
    console.log('ready')
    await told()
    try { for (;;) await append() } catch (error) { console.log(error.code) }
    await append().catch((error) => console.log(error.code))
    await told()
    for (let count = 0; count < 30; count++) await append()
    console.log(revision - 1)`
    const host = inProcess(dataDir, body)
    const limitFiles = (bytes: string) => {
      execFileSync('prlimit', ['--pid', String(host.child.pid), `--fsize=${bytes}:`])
      host.child.stdin.write('\n')
    }
    await host.line()
    limitFiles('2000')
    expect([await host.line(), await host.line()]).toEqual(['IO_ERROR', 'IO_ERROR'])
    limitFiles('unlimited')
    expect(await host.line()).toBe('31')
    await host.kill()
    const store = open(dataDir)
    expect(await store.events('A', 0, 100)).toHaveLength(31)
    expect(await store.verify()).toEqual([])
  },
)

test('what JSON cannot hold is refused', async () => {
  const store = open(dataFolder())
  await expect(store.append(next('A', 1, { body: 1n }))).rejects.toMatchObject({ code: 'INVALID_INPUT' })
  await expect(store.putDocument('c', 'k', () => 1)).rejects.toMatchObject({ code: 'INVALID_INPUT' })
})
