import { execFile } from 'node:child_process'
import { mkdtempSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { delimiter, dirname, join } from 'node:path'
import { promisify } from 'node:util'
import type { TestProject } from 'vitest/node'

declare module 'vitest' {
  interface ProvidedContext {
    tarball: string
    /** What to put first on the PATH, to get `node` 24 and `pnpm`. */
    tools: string
  }
}

const PNPM = 'pnpm@10.34.10'

const run = (program: string, ...args: string[]) =>
  promisify(execFile)(program, args, { cwd: join(import.meta.dirname, '../..') })

/** Gives the folder of the program. */
async function node24(prefix: string) {
  if (process.env.NODE_24) return dirname(process.env.NODE_24)
  await run('micromamba', 'create', '-qy', '-p', prefix, '-c', 'conda-forge', 'nodejs=24').catch((cause) => {
    throw new Error('micromamba could not fetch Node 24. Install it, or set NODE_24 to the path of that node', {
      cause,
    })
  })
  return join(prefix, 'bin')
}

/** Packs once, and fetches the programs that the tests share. */
export default async function setup({ provide }: TestProject) {
  const folder = mkdtempSync(join(tmpdir(), 'planchart-package-'))
  const [packed, node] = await Promise.all([
    run('npm', 'pack', '--silent', '--ignore-scripts', '--pack-destination', folder),
    node24(join(folder, 'node')),
    run('npm', 'install', '--prefix', folder, '--prefer-offline', '--no-audit', PNPM),
  ])
  provide('tarball', join(folder, packed.stdout.trim()))
  provide('tools', [node, join(folder, 'node_modules/.bin')].join(delimiter))
  return () => rmSync(folder, { recursive: true, force: true })
}
