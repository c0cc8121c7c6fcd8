import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { mkdtempSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { createInterface } from 'node:readline'
import { Level } from 'level'
import { onTestFinished } from 'vitest'
import { type LevelStoreOptions, levelStore } from '../../store/level/index.ts'
import type { Append, StoredPlan } from '../../store/store.ts'

/** A data folder that does not exist yet. */
export function dataFolder() {
  const parent = mkdtempSync(join(tmpdir(), 'planchart-store-'))
  onTestFinished(() => rmSync(parent, { recursive: true, force: true }))
  return join(parent, 'data')
}

export function open(dataDir: string, options: LevelStoreOptions = {}) {
  const store = levelStore(dataDir, { thread: false, ...options })
  onTestFinished(() => store.close())
  return store
}

export function next(id: string, revision = 1, fields: Partial<StoredPlan> = {}): Append {
  const plan = { id, revision, sequence: revision, owner: null, terms: ['all'], key: `key-${id}`, body: {}, ...fields }
  const event = { sequence: revision, text: `event-${id}-${revision}` }
  return { plan, events: [event], parts: [`part-${id}-${revision}`] }
}

/** Works on the database behind the store's back. No handle may be holding it. */
export async function withLevel<Result>(dataDir: string, work: (level: Level) => Promise<Result>) {
  const level = new Level(join(dataDir, 'journal'), { compression: false, blockRestartInterval: 1 })
  try {
    await level.open()
    return await work(level)
  } finally {
    await level.close()
  }
}

/** A module that has the built `levelStore`, `dataDir` and `next` in scope. */
export function script(dataDir: string, body: string) {
  const built = new URL('../../dist/store/level/index.js', import.meta.url).href
  return `import { levelStore } from ${JSON.stringify(built)}
    const dataDir = ${JSON.stringify(dataDir)}
    const next = ${next.toString()}
    ${body}`
}

export function inProcess(dataDir: string, body: string) {
  const child = spawn(process.execPath, ['--input-type=module', '-e', script(dataDir, body)], {
    stdio: ['pipe', 'pipe', 'inherit'],
  })
  const exited = once(child, 'close').then(([code]) => code)
  const lines = createInterface(child.stdout)[Symbol.asyncIterator]()
  const kill = async () => {
    child.kill('SIGKILL')
    await exited
  }
  onTestFinished(kill)
  return { child, exited, kill, line: async (): Promise<string | undefined> => (await lines.next()).value }
}

export const FLAT_OUT = `const store = levelStore(dataDir)
  for (let revision = ((await store.read('W'))?.revision ?? 0) + 1; ; revision++) {
    if (!(await store.append(next('W', revision)))) throw new Error('refused')
    console.log(revision)
  }`

/** Keeps the database until its stdin closes, because it blocks the thread that has it. */
export const HOLDING = `const { readSync, writeSync } = await import('node:fs')
  const store = levelStore(dataDir, { thread: false })
  await store.append(next('H'))
  writeSync(1, JSON.stringify(store.self) + '\\n')
  readSync(0, Buffer.alloc(1))`
