import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { setTimeout as sleep } from 'node:timers/promises'
import type { Env } from './environment.ts'
import { Slots } from './slots.ts'

/** Each git process costs up to three file descriptors. A remote that hangs must not hold up local work, so it has its own. */
const SLOTS = { local: new Slots(12), network: new Slots(12) }
const NETWORK_COMMANDS = new Set(['fetch', 'push', 'ls-remote'])
const SHORTAGE = { codes: ['EMFILE', 'ENFILE'], tries: 50, pauseMs: 100 }
/** Stands for the exit code of a git that a signal ended. */
const STOPPED = -1

export interface Invocation {
  cwd: string
  env: Env
  settings: string[]
  args: string[]
  input: string | Buffer | undefined
}

export interface GitResult {
  exitCode: number
  stdout: Buffer
  stderr: string
}

/** Runs a git command in its turn. One that could not start for lack of descriptors waits for some to be freed. */
export function launch(invocation: Invocation): Promise<GitResult> {
  return SLOTS[NETWORK_COMMANDS.has(String(invocation.args[0])) ? 'network' : 'local'].run(async () => {
    for (let tries = 0; tries < SHORTAGE.tries; tries++) {
      try {
        return await run(invocation)
      } catch (error) {
        if (!SHORTAGE.codes.includes(String((error as NodeJS.ErrnoException).code))) throw error
      }
      await sleep(SHORTAGE.pauseMs)
    }
    throw new Error('this process has too many open files. Raise its limit (ulimit -n), or run fewer plans at once')
  })
}

async function run({ cwd, env, settings, args, input }: Invocation): Promise<GitResult> {
  const argv = [...settings.flatMap((setting) => ['-c', setting]), ...args]
  const child = spawn('git', argv, { cwd, env, stdio: [input === undefined ? 'ignore' : 'pipe', 'pipe', 'pipe'] })
  const [stdout, stderr]: [Buffer[], Buffer[]] = [[], []]
  child.stdout?.on('data', (chunk: Buffer) => stdout.push(chunk))
  child.stderr?.on('data', (chunk: Buffer) => stderr.push(chunk))
  // A git that fails need not read its input, and its exit code says why.
  child.stdin?.on('error', () => {}).end(input)
  const [exitCode] = (await once(child, 'close')) as [number | null]
  return { exitCode: exitCode ?? STOPPED, stdout: Buffer.concat(stdout), stderr: Buffer.concat(stderr).toString() }
}
