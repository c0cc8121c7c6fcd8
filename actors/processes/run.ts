import { type ChildProcess, spawn } from 'node:child_process'
import { once } from 'node:events'
import { closeSync, existsSync } from 'node:fs'
import type { Readable } from 'node:stream'
import { setTimeout as sleep } from 'node:timers/promises'
import { WorkError } from '../../machines/model/errors.ts'
import type { ProcessGroups } from './groups.ts'
import { openPipes, type Pipe } from './pipes.ts'

export interface ProcessSpec {
  argv: string[]
  cwd: string
  env: Record<string, string | undefined>
  /** Without it, stdin is closed. */
  input?: string | Readable
  signal: AbortSignal
  /** Called when the signal aborts. The program then has a moment to exit by itself. */
  interrupt?: (pid: number) => void
  onOutput(stream: 'stdout' | 'stderr', chunk: Buffer): void
  groups: ProcessGroups
}

export interface CommandResult {
  exitCode: number | null
  signal: string | null
}

/** How long to go on reading from pipes that a process outside the group keeps open. */
const DRAIN_MS = 100
const WIND_UP_MS = 3000

const SHORTAGES = new Set(['EAGAIN', 'EMFILE', 'ENFILE', 'ENOMEM'])
const REASONS: Record<string, string> = {
  ENOENT: 'the program was not found. Install it, or add its folder to the PATH',
  EACCES: 'permission was denied. Check that it is an executable file',
  E2BIG: 'its arguments and environment are too large. Pass large values in a file',
  // Node's own message would quote the value, which may be a secret.
  ERR_INVALID_ARG_VALUE: 'its name is empty, or an argument or a variable holds a NUL byte',
}

/**
 * Runs a program in a process group of its own. It resolves, whatever the exit code, once the program has exited,
 * the rest of its group is gone and its output is delivered. Aborting stops the group, and also resolves.
 */
export async function runCommand(spec: ProcessSpec): Promise<CommandResult> {
  const { signal, groups } = spec
  if (signal.aborted) return { exitCode: null, signal: 'SIGTERM' }

  const pipes = await openPipes()
  const child = start(spec, pipes)
  const outputs = [pipes[0]?.reader ?? child.stdout, pipes[1]?.reader ?? child.stderr].filter((output) => !!output)
  const group = child.pid
  if (group === undefined) throw cannotStart(spec, (await once(child, 'error'))[0])

  // A program is free to exit without reading its input.
  const stdin = child.stdin?.on('error', () => {})
  if (stdin && typeof spec.input === 'object') spec.input.pipe(stdin)
  else stdin?.end(spec.input)
  const exited = new Promise<CommandResult>((resolve) => {
    child.once('exit', (exitCode, signal) => resolve({ exitCode, signal }))
  })
  const { aborted, stopListening } = whenAborted(signal)
  const deliveryFailed = deliver(outputs, spec)
  try {
    groups.note(group)
    await Promise.race([exited, aborted, deliveryFailed])
    if (signal.aborted && spec.interrupt) {
      spec.interrupt(group)
      await Promise.race([exited, sleep(WIND_UP_MS, undefined, { ref: false })])
    }
    // A shell dies of SIGTERM at once, while the programs under it may need their time to clean up.
    if (signal.aborted) await groups.stop(group)
  } finally {
    stopListening()
    await groups.finish(group)
    await drain(outputs)
  }
  return Promise.race([deliveryFailed, exited])
}

function start(spec: ProcessSpec, pipes: Pipe[]): ChildProcess {
  const { argv, cwd, env, input } = spec
  const [program = '', ...args] = argv
  const [stdout = 'pipe', stderr = 'pipe'] = pipes.map(({ writeFd }) => writeFd)
  const stdin = input === undefined ? 'ignore' : 'pipe'
  try {
    return spawn(program, args, { cwd, env, detached: true, stdio: [stdin, stdout, stderr] })
  } catch (error) {
    throw cannotStart(spec, error)
  } finally {
    // Each reader now ends by itself when the child's copy closes, or at once if there is no child.
    for (const { writeFd } of pipes) closeSync(writeFd)
  }
}

/** Rejects if `onOutput` throws, which in an event handler would take the host down. */
function deliver(outputs: Readable[], spec: ProcessSpec): Promise<never> {
  const failed = new Promise<never>((_resolve, reject) => {
    for (const [index, output] of outputs.entries()) {
      output.on('error', reject).on('data', (chunk: Buffer) => {
        try {
          spec.onOutput(index === 0 ? 'stdout' : 'stderr', chunk)
        } catch (error) {
          reject(error)
        }
      })
    }
  })
  // Nobody waits for it once another failure has come first.
  failed.catch(() => {})
  return failed
}

function whenAborted(signal: AbortSignal): { aborted: Promise<void>; stopListening: () => void } {
  let listener: () => void
  const aborted = new Promise<void>((resolve) => {
    listener = resolve
    signal.addEventListener('abort', listener)
    if (signal.aborted) resolve()
  })
  return { aborted, stopListening: () => signal.removeEventListener('abort', listener) }
}

async function drain(outputs: Readable[]): Promise<void> {
  let timer: NodeJS.Timeout | undefined
  // After a blocked event loop the timer fires before the pipes are read. An immediate comes after them.
  const hasWaited = new Promise((resolve) => {
    timer = setTimeout(() => setImmediate(resolve), DRAIN_MS)
  })
  const open = outputs.filter((output) => !output.destroyed)
  await Promise.race([Promise.allSettled(open.map((output) => once(output, 'close'))), hasWaited])
  clearTimeout(timer)
  for (const output of open) output.destroy()
}

function cannotStart({ argv, cwd }: ProcessSpec, cause: unknown): WorkError {
  const { code = '', message } = cause as NodeJS.ErrnoException
  // A missing folder is reported with the same code as a missing program.
  const reason = existsSync(cwd) ? (REASONS[code] ?? message) : `its working folder ${cwd} does not exist`
  const category = SHORTAGES.has(code) ? 'resource' : 'execution'
  return new WorkError(category, `"${argv[0] ?? ''}" could not be started: ${reason}`)
}
