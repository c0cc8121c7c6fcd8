import { readdirSync, readFileSync } from 'node:fs'
import { dirname, join, relative } from 'node:path'
import { expect, test } from 'vitest'

const ROOT = join(import.meta.dirname, '..')

/** What each layer may import, besides itself. Scripts are clients of the public entry points alone. */
const ALLOWED: Record<string, RegExp> = {
  machines: /^xstate$/,
  store: /^(machines\/|(?!(actors|scripts)\/|index\.ts|planchart))/,
  actors: /^(?!scripts\/|index\.ts|planchart)/,
  scripts: /^(machines\/index\.ts$|actors\/testing\.ts$|actors\/[\w/]+\/public\.ts$|(?!(machines|store|actors)\/))/,
}

function importsOf(file: string) {
  const source = readFileSync(join(ROOT, file), 'utf8').replaceAll(/\/\*\*[^]*?\*\//g, '')
  return [...source.matchAll(/(?:from|import) ?\(?'([^']+)'/g)].map(([, name = '']) =>
    name.startsWith('.') ? relative(ROOT, join(ROOT, dirname(file), name)) : name,
  )
}

function filesOf(layer: string) {
  const files = readdirSync(join(ROOT, layer), { recursive: true, encoding: 'utf8' })
  return files.filter((file) => /\.tsx?$/.test(file) && !file.includes('node_modules')).map((file) => join(layer, file))
}

test.each(Object.entries(ALLOWED))('imports in %s point one way', (layer, allowed) => {
  const imports = filesOf(layer).flatMap((file) => importsOf(file).map((name) => ({ file, name })))
  expect(imports.length).toBeGreaterThan(0)
  expect(imports.filter(({ name }) => !name.startsWith(`${layer}/`) && !allowed.test(name))).toEqual([])
})

test('no folder imports itself by way of others, types included', () => {
  const folderOf = (file: string) => file.split('/').slice(0, 2).join('/')
  const uses = new Map<string, Set<string>>()
  for (const file of ['machines', 'store', 'actors'].flatMap(filesOf)) {
    const used = [...(uses.get(folderOf(file)) ?? []), ...importsOf(file).map(folderOf)]
    uses.set(folderOf(file), new Set(used.filter((folder) => folder !== folderOf(file))))
  }
  const isInCycle = (folder: string) => {
    const reached = new Set(uses.get(folder))
    for (const each of reached) for (const next of uses.get(each) ?? []) reached.add(next)
    return reached.has(folder)
  }
  expect(uses.get('actors/runtime')).toContain('actors/activities')
  expect([...uses.keys()].filter(isInCycle)).toEqual([])
})

test('the chart has no clock, no chance and no host', () => {
  const impure = /Date\.now|new Date\(\)|Math\.random|setTimeout|process\./
  expect(filesOf('machines').filter((file) => impure.test(readFileSync(join(ROOT, file), 'utf8')))).toEqual([])
})
