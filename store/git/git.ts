import { WorkError } from '../../machines/model/errors.ts'
import type { Env } from './environment.ts'
import { launch } from './launch.ts'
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
  /** Must not be empty: simple-git would leave stdin open. */
  input?: string | Buffer
  /** Exit codes other than 0 that are an answer and not a failure. */
  allow?: number[]
}

export interface GitResult {
  exitCode: number
  stdout: Buffer
  stderr: string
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
    const result = await launch(String(args[0]), () => this.#spawn(args, input)).catch((cause: Error) => {
      throw new WorkError('resource', `Could not run git in ${this.cwd}: ${cause.message}`, { cause })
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

  async #spawn(args: string[], input: RunOptions['input']): Promise<GitResult> {
    const { simpleGit } = await import('simple-git')
    const env = Object.fromEntries(Object.entries(this.#env).filter(([, value]) => value !== undefined))
    let result!: GitResult
    await simpleGit({
      baseDir: this.cwd,
      config: this.#settings,
      // The environment and the configuration are the user's own, and their git must behave as it does for them.
      allowEnvironment: Object.keys(env),
      allowConfig: ['*'],
      unsafe: { allowUnsafeConfigEnvCount: true },
      // The default gives up on the output 50 ms after git exits, which cuts it short on a busy machine.
      completion: { onClose: true, onExit: false },
      input: () => input,
      // simple-git takes a silent failure for success, so the exit code is judged in `run` instead.
      errors: (_, { exitCode, stdOut, stdErr }) => {
        result = { exitCode, stdout: Buffer.concat(stdOut), stderr: Buffer.concat(stdErr).toString() }
        return undefined
      },
    })
      .env(env)
      // simple-git sleeps 50 ms after a command that printed nothing. An empty chunk counts as output.
      .outputHandler((_, stdout) => queueMicrotask(() => stdout.emit('data', Buffer.alloc(0))))
      .raw(args)
    return result
  }
}

export function splitFields(output: Buffer): RawPath[] {
  return output.toString('latin1').split('\0').slice(0, -1)
}
