import { execFileSync } from 'node:child_process'
import { chmodSync } from 'node:fs'
import { join } from 'node:path'
import type { Internals } from '../../actors/services.ts'
import type { ActionInput, Runtime, RuntimeOptions, UseOptions } from '../../index.ts'
import { levelStore } from '../../store/level/index.ts'
import { World } from '../support/world.ts'

/** Machines that have one store and one bare remote in common, and nothing else. `project` is a person's clone. */
export class Fleet extends World {
  readonly remote = join(this.root, 'remote.git')
  /** The tokens of owners that the others take for dead. */
  readonly #presumedDead = new Set<string>()

  constructor() {
    super()
    this.git('clone', '-q', '--bare', '.', this.remote)
  }

  machine(name: string, internals: Partial<Internals> = {}, options: RuntimeOptions = {}) {
    const store = levelStore(join(this.root, 'store'), { thread: false })
    const isAlive = store.isAlive.bind(store)
    Object.assign(store, {
      isShared: true,
      isAlive: async (owner) => !this.#presumedDead.has(owner.token) && isAlive(owner),
    })
    const runtime = this.open({ ...options, dataDir: join(this.root, name), store }, internals)
    return Object.assign(runtime, { store, presumeDead: () => this.#presumedDead.add(store.self.token) })
  }

  override async plan(runtime: Runtime, action: Partial<ActionInput>, options: UseOptions = {}) {
    if (!options.projects) await runtime.projects.create({ name: 'app', remote: this.remote }, { update: true })
    return super.plan(runtime, action, { projects: ['app'], ...options })
  }

  onRemote(...args: string[]) {
    return execFileSync('git', args, { cwd: this.remote, encoding: 'utf8', stdio: 'pipe' }).trimEnd()
  }

  filesOn(branch = 'main') {
    return this.onRemote('ls-tree', '-r', '--name-only', branch).split('\n')
  }

  refs(prefix = 'refs/planchart') {
    return this.onRemote('for-each-ref', '--format=%(refname)', prefix).split('\n').filter(Boolean)
  }

  /** Someone else's commit on the branch. */
  push(file: string, content: string) {
    this.git('pull', '-q', '--ff-only', this.remote, 'main')
    this.write(file, content)
    this.commit(`Write ${file}`)
    this.git('push', '-q', this.remote, 'main')
  }

  hook(name: string, script: string) {
    chmodSync(this.write(`hooks/${name}`, `#!/bin/sh\n${script}\n`, this.remote), 0o755)
  }
}
