import { spawnSync } from 'node:child_process'
import { delimiter, join } from 'node:path'
import { inject } from 'vitest'
import { World } from '../support/world.ts'

export const ROOT = join(import.meta.dirname, '../..')
/** Package managers need the real home, for their caches and settings. */
const REAL_ENV = { ...process.env }

const INSTALL = {
  npm: ['install', '--prefer-offline', '--no-audit', '--engine-strict'],
  pnpm: ['add', '--prefer-offline', '--config.engine-strict=true'],
}

/** Someone else's project, on this Node or on Node 24. */
export class App {
  readonly world = new World()
  readonly folder = join(this.world.root, 'app')
  readonly path: string

  constructor({ node24 = false } = {}) {
    this.path = [...(node24 ? [inject('tools')] : []), process.env.PATH].join(delimiter)
    this.write('package.json', '{ "type": "module" }')
  }

  write(file: string, content: string) {
    return this.world.write(file, content, this.folder)
  }

  install(manager: keyof typeof INSTALL, ...packages: string[]) {
    this.run(manager, ...INSTALL[manager], ...packages)
  }

  /** Gives what the program printed. Anything but a package manager must print no warning. */
  run(program: string, ...args: string[]) {
    const isManager = program in INSTALL
    const env = { ...(isManager ? REAL_ENV : process.env), PATH: this.path }
    const { status, stdout, stderr, error } = spawnSync(program, args, { cwd: this.folder, env, encoding: 'utf8' })
    if (status !== 0 || (!isManager && /\(node:\d+\)/.test(stderr))) throw error ?? new Error(stdout + stderr)
    return stdout.trim()
  }

  planchart(...args: string[]) {
    return this.run(join(this.folder, 'node_modules/.bin/planchart'), ...args)
  }

  /** Throws with the compiler's errors. */
  checkTypes(...files: string[]) {
    const types = ['--typeRoots', join(ROOT, 'node_modules/@types'), '--types', 'node']
    const flags = ['--noEmit', '--strict', '--skipLibCheck', '--module', 'nodenext', ...types]
    this.run(join(ROOT, 'node_modules/.bin/tsc'), ...flags, ...files)
  }
}
