import { readdirSync, readFileSync } from 'node:fs'
import { dirname, join, relative } from 'node:path'
import { expect, test } from 'vitest'

const ROOT = join(import.meta.dirname, '..')

/** What each layer may import, besides itself. Scripts are clients of the public entry points alone. */
const ALLOWED: Record<string, RegExp> = {
  machines: /^xstate$/,
  store: /^(machines\/|(?!(actors|scripts)\/|index\.ts|planchart))/,
  actors: /^(?!scripts\/|index\.ts|planchart)/,
  scripts: /^(machines\/index\.ts$|actors\/testing\.ts$|actors\/\w+\/public\.ts$|(?!(machines|store|actors)\/))/,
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

test('the chart has no clock, no chance and no host', () => {
  const impure = /Date\.now|new Date\(\)|Math\.random|setTimeout|process\./
  expect(filesOf('machines').filter((file) => impure.test(readFileSync(join(ROOT, file), 'utf8')))).toEqual([])
})
