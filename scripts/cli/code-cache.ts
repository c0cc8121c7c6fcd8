import { createHash } from 'node:crypto'
import { mkdirSync, readFileSync, statSync, writeFileSync } from 'node:fs'
import { createRequire } from 'node:module'
import { join } from 'node:path'
import { Script } from 'node:vm'

const DIGEST_BYTES = 20
/** V8 cannot run `import()` in cached code, so the build has the bundle call `importModule` in its place. */
const PARAMETERS = 'exports, require, module, __filename, __dirname, importModule'

/** V8 checks neither the source nor the bytes that it is given. */
function digestOf(source: string, code: Buffer): Buffer {
  return createHash('sha1').update(`${process.version} ${process.arch}`).update(source).update(code).digest()
}

/**
 * Loads the command line's bundle, and keeps what V8 compiles of it. The cache lies in the bundle's own folder, so only
 * someone who could change the code can change it. Each command has its own, because V8 compiles only what is run.
 */
export class CodeCache {
  readonly #bundle: string
  readonly #folder: string
  readonly #modules = new Map<string, { exports: unknown }>()
  readonly #compiled = new Map<string, { source: string; script: Script }>()

  constructor(bundle: string, [first, second]: string[]) {
    const command = first === 'plan' ? `plan-${second}` : String(first)
    this.#bundle = bundle
    this.#folder = join(bundle, 'cache', /^[a-z-]+$/.test(command) ? command : 'other')
  }

  load(name: string): unknown {
    const loaded = this.#modules.get(name)
    if (loaded) return loaded.exports
    const [module, filename] = [{ exports: {} }, join(this.#bundle, name)]
    this.#modules.set(name, module)
    const source = `(function (${PARAMETERS}) {${readFileSync(filename, 'utf8')}\n})`
    const cachedData = this.#read(name, source)
    const script = new Script(source, { filename, cachedData })
    if (!cachedData || script.cachedDataRejected) this.#compiled.set(name, { source, script })
    const require = (id: string): unknown =>
      id.startsWith('./') ? this.load(id.slice(2)) : createRequire(filename)(id)
    const run = script.runInThisContext() as (...parameters: unknown[]) => void
    run(module.exports, require, module, filename, this.#bundle, (id: string) => import(id))
    return module.exports
  }

  /** It writes nothing into another user's installation. */
  save(): void {
    if (this.#compiled.size === 0 || statSync(this.#bundle).uid !== process.getuid?.()) return
    try {
      mkdirSync(this.#folder, { recursive: true, mode: 0o755 })
      for (const [name, { source, script }] of this.#compiled) {
        const code = script.createCachedData()
        writeFileSync(join(this.#folder, name), Buffer.concat([digestOf(source, code), code]), { mode: 0o644 })
      }
    } catch {
      // On a disk that is full or read-only, the next start compiles again.
    }
  }

  #read(name: string, source: string): Buffer | undefined {
    try {
      const kept = readFileSync(join(this.#folder, name))
      const code = kept.subarray(DIGEST_BYTES)
      return digestOf(source, code).equals(kept.subarray(0, DIGEST_BYTES)) ? code : undefined
    } catch {
      return undefined
    }
  }
}
