import { tmpdir } from 'node:os'
import { PlanchartError, WorkError, type WorkErrorOptions } from '../../../machines/model/errors.ts'
import { checkBranchName } from '../apply/branch.ts'
import { type Env, plumbingEnv } from '../environment.ts'
import { Git } from '../git.ts'
import type { GitResult } from '../launch.ts'
import { maskCredentials, PROTOCOLS, withoutCredentials } from './address.ts'

/** The address is given to git as the setting of a remote with this name, so it is never an argument. */
const NAME = 'planchart'

const UNATTENDED = {
  GIT_ALLOW_PROTOCOL: PROTOCOLS.join(':'),
  GIT_ASKPASS: '',
  GCM_INTERACTIVE: 'never',
  // ssh would ask on the terminal. This has it ask a program that declines, and leaves the user's ssh command alone.
  SSH_ASKPASS: 'false',
  SSH_ASKPASS_REQUIRE: 'force',
}
const SETTINGS = ['http.lowSpeedLimit=1', 'http.lowSpeedTime=60', 'push.negotiate=false']
const FETCH = ['fetch', '--quiet', '--no-tags', '--no-prune', '--no-auto-gc', '--no-write-fetch-head']
const PUSH = ['push', '--porcelain', '--no-follow-tags', '--no-signed']

const DENIED =
  /authentication failed|could not read (username|password)|permission denied \(|permission to .* denied|access denied|host key verification failed|returned error: 40[13]|HTTP 40[13]/i
const PASSING =
  /connection (refused|reset|closed)|timed out|too slow|unreachable|no route|hung up|early EOF|unexpected disconnect|empty reply|(recv|send) failure|RPC failed|returned error: (408|429|5\d\d)|\.lock': File exists|it was stopped/i
const UNREACHED = /^(fatal|ssh): .*(could not resolve|(failed to|unable to|couldn't) connect|connect to host)/im
const OUTRUN = /\((fetch first|non-fast-forward)\)|but expected|reference already exists|incorrect old value/

/** The remote has answered a push with no, or was never reached, so it is certain that nothing was written. */
export class Rejected extends WorkError {
  /** A ref is no longer where the push took it to be. */
  isOutrun = false

  /** The same refusal, with advice from a caller who knows what was pushed. */
  advised(advice: WorkErrorOptions): Rejected {
    return new Rejected(this.category, this.message, { output: this.output, ...advice })
  }
}

/** Runs git's network commands on one remote. They never prompt, and their errors never hold credentials. */
export class Connection {
  readonly #git: Git
  readonly #address: string

  /** `env` is what `git` runs in, which may have settings of its own. */
  constructor(git: Git, address: string, env: Env) {
    const index = Number(env.GIT_CONFIG_COUNT ?? 0)
    const named = {
      GIT_CONFIG_COUNT: String(index + 1),
      [`GIT_CONFIG_KEY_${index}`]: `remote.${NAME}.url`,
      [`GIT_CONFIG_VALUE_${index}`]: address,
    }
    this.#git = git.with({ env: { ...UNATTENDED, ...named }, settings: SETTINGS })
    this.#address = address
  }

  /** Commits by the name of their ref. For `HEAD`, it gives the name of its branch. */
  async list(...patterns: string[]): Promise<Map<string, string>> {
    const output = await this.#run('read', ['ls-remote', '--symref', NAME, ...patterns])
    const found = [...output.matchAll(/^(?:ref: )?(\S+)\t(\S+)$/gm)].reverse()
    return new Map(found.map(([, target = '', name = '']) => [name, target]))
  }

  async fetch(refspecs: string[]): Promise<void> {
    await this.#run('fetch from', [...FETCH, '--no-recurse-submodules', '--stdin', NAME], `${refspecs.join('\n')}\n`)
  }

  /** No refspec of ours starts with `+`, so this never forces. */
  async push(refspecs: string[], ...flags: ('--atomic' | '--prune')[]): Promise<void> {
    await this.#run('push to', [...PUSH, '--recurse-submodules=no', ...flags, NAME, ...refspecs])
  }

  async #run(action: string, args: string[], input?: string): Promise<string> {
    const { exitCode, stdout, stderr } = await this.#git.run(args, { input, allow: [1, 128] }).catch(asResult)
    if (exitCode === 0) return stdout.toString()
    const refusals = stdout.toString().match(/^!\t.*$/gm) ?? []
    const output = maskCredentials([stderr.trim(), ...refusals].join('\n'), this.#address)
    const message = `Could not ${action} ${withoutCredentials(this.#address)}: ${reasonIn(output)}`
    if (DENIED.test(output)) {
      const hint = 'Give git credentials that need no prompt, such as a credential helper or an ssh key. Then retry.'
      throw new Rejected('authentication', message, { output, hint })
    }
    if (UNREACHED.test(output)) throw new Rejected('transient', message, { output })
    const category = PASSING.test(output) ? 'transient' : 'resource'
    // "remote failure" means that the remote's verdict never came.
    if (!refusals.some((line) => line.includes('rejected]'))) throw new WorkError(category, message, { output })
    throw Object.assign(new Rejected(category, message, { output }), { isOutrun: OUTRUN.test(output) })
  }
}

function asResult({ message }: Error): GitResult {
  return { exitCode: -1, stdout: Buffer.alloc(0), stderr: message }
}

/** git follows the cause with advice, and with a line that only says that it failed. */
function reasonIn(output: string): string {
  const lines = output.split('\n').map((line) => line.replace(/^!\t\S*:(\S+)\t/, '$1 ').trim())
  const causes = lines.filter((line) => line && !/^(hint:|Please make|and the repo|error: failed to push)/.test(line))
  return causes.slice(0, 4).join('; ')
}

/** Checks the name of a project's branch. If none is given, asks the remote for its default one. */
export async function chooseBranch(address: string, given: string | undefined, env: Env): Promise<string> {
  const git = new Git(tmpdir(), plumbingEnv(env))
  if (given !== undefined) return checkBranchName(git, given)
  const refs = await new Connection(git, address, env).list('HEAD', 'refs/heads/*').catch((cause: Error) => {
    throw new PlanchartError('IO_ERROR', `${cause.message}. Check the address, or name the branch with --branch.`)
  })
  const branches = [...refs.keys()].filter((name) => name.startsWith('refs/heads/'))
  const chosen = branches.length === 1 ? branches[0] : branches.find((name) => name === refs.get('HEAD'))
  if (chosen) return chosen.slice('refs/heads/'.length)
  const advice = branches.length === 0 ? 'Push a first commit to it.' : 'Name one with --branch.'
  throw new PlanchartError('INVALID_INPUT', `${withoutCredentials(address)} has no default branch. ${advice}`)
}
