import { readFileSync, statSync, utimesSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { CodeCache } from '../../scripts/cli/code-cache.ts'
import { World } from '../support/world.ts'

function bundle() {
  const world = new World({ git: false })
  world.write('main.cjs', `exports.word = () => require('node:path').basename(require('./part.cjs').word)`)
  world.write('part.cjs', `exports.word = '/one'`)
  const start = (...argv) => {
    const cache = new CodeCache(world.project, argv)
    const word = cache.load('main.cjs').word()
    cache.save()
    return word
  }
  return { world, start, kept: (path) => join(world.project, 'cache', path) }
}

test('a command compiles once, and again when its code has changed but kept its length', () => {
  const { world, start, kept } = bundle()
  expect(start('plan', 'status')).toBe('one')
  for (const name of ['main.cjs', 'part.cjs']) utimesSync(kept(`plan-status/${name}`), 1, 1)
  world.write('part.cjs', `exports.word = '/two'`)
  expect(start('plan', 'status')).toBe('two')
  const wasRewritten = (name) => statSync(kept(`plan-status/${name}`)).mtimeMs > 1000
  expect([wasRewritten('main.cjs'), wasRewritten('part.cjs')]).toEqual([false, true])
})

test('compiled code that is cut short or damaged is made again', () => {
  const { start, kept } = bundle()
  start('run')
  const whole = readFileSync(kept('run/main.cjs'))
  for (const damaged of [whole.subarray(0, 100), Buffer.from(whole).fill(7, 100, 200), Buffer.alloc(0)]) {
    writeFileSync(kept('run/main.cjs'), damaged)
    expect(start('run')).toBe('one')
    expect(readFileSync(kept('run/main.cjs')).equals(damaged)).toBe(false)
  }
})

test('an argument cannot name a folder, and a cache that cannot be written is done without', () => {
  const { world, start, kept } = bundle()
  expect(start('../elsewhere')).toBe('one')
  expect(statSync(kept('other/main.cjs')).size).toBeGreaterThan(0)
  world.write('cache/run', 'a file in the way')
  expect(start('run')).toBe('one')
})
