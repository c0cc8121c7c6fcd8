import { existsSync } from 'node:fs'
import { WorkError } from '../../machines/model/errors.ts'
import type { Env } from './environment.ts'
import { type GitResult, launch } from './launch.ts'
import type { RawPath } from './paths.ts'

/** What no user's configuration may change for our own commands. */
const SETTINGS = [
  'color.ui=false',
  // git streams a file over this size into a pack, and can lose that pack when it syncs in batches.
  'core.bigFileThreshold=512m',
  'core.fsmonitor=false',
  'core.fsync=committed,reference,pack-metadata',
  'core.fsyncMethod=batch',
  'core.hooksPath=/dev/null',
  'core.ignoreStat=false',
  'core.quotePath=false',
  'core.safecrlf=false',
  'core.sparseCheckout=false',
  'core.splitIndex=false',
  'index.sparse=false',
  'submodule.recurse=false',
]

export interface RunOptions {
  input?: string | Buffer
  /** Exit codes other than 0 that are an answer and not a failure. */
  allow?: number[]
}

/** Runs git in one folder, with one environment. */
export class Git {
  readonly cwd: string
  readonly #env: Env
  readonly #settings: string[]

  constructor(cwd: string, env: Env, settings: string[] = SETTINGS) {
    this.cwd = cwd
    this.#env = env
    this.#settings = settings
  }

  with({ cwd = this.cwd, env, settings = [] }: { cwd?: string; env?: Env; settings?: string[] }): Git {
    return new Git(cwd, { ...this.#env, ...env }, [...this.#settings, ...settings])
  }

  /** Leaves one of our settings to the user's configuration, and to git's default. */
  without(key: string): Git {
    const settings = this.#settings.filter((setting) => !setting.startsWith(`${key}=`))
    return new Git(this.cwd, this.#env, settings)
  }

  async run(args: string[], { input, allow = [] }: RunOptions = {}): Promise<GitResult> {
    const invocation = { cwd: this.cwd, env: this.#env, settings: this.#settings, args, input }
    const result = await launch(invocation).catch((cause: Error) => {
      // Node blames the program for a folder that is missing.
      const reason = existsSync(this.cwd) ? cause.message : 'that folder does not exist'
      throw new WorkError('resource', `Could not run git in ${this.cwd}: ${reason}`, { cause })
    })
    if (result.exitCode === 0 || allow.includes(result.exitCode)) return result
    const lines = result.stderr.split('\n').filter(Boolean)
    // git follows the cause with paragraphs of advice.
    const causes = lines.filter((line) => /^(fatal|error):/.test(line))
    const reason = (causes.length > 0 ? causes : lines).slice(-3).join('; ') || 'it was stopped, or gave no reason'
    throw new WorkError('resource', `git ${args[0]} failed in ${this.cwd}: ${reason}`, { output: result.stderr })
  }

  /** The output without its last newline. */
  async text(args: string[], options?: RunOptions): Promise<string> {
    return (await this.run(args, options)).stdout.toString().replace(/\n$/, '')
  }

  async lines(args: string[], options?: RunOptions): Promise<string[]> {
    return (await this.text(args, options)).split('\n').filter(Boolean)
  }

  /** The fields of a command that was given `-z`. */
  async fields(args: string[], options?: RunOptions): Promise<RawPath[]> {
    return splitFields((await this.run(args, options)).stdout)
  }

  /** Hands fields to a command that was given `-z`. With none, there is nothing to run. */
  async feed(args: string[], fields: RawPath[]): Promise<GitResult | undefined> {
    if (fields.length === 0) return undefined
    return this.run(args, { input: Buffer.from(`${fields.join('\0')}\0`, 'latin1') })
  }

  /** For commands that answer yes or no with their exit code. */
  async holds(args: string[]): Promise<boolean> {
    return (await this.run(args, { allow: [1, 128] })).exitCode === 0
  }
}

export function splitFields(output: Buffer): RawPath[] {
  return output.toString('latin1').split('\0').slice(0, -1)
}
