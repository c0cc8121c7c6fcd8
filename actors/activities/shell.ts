import { existsSync } from 'node:fs'
import { rm, writeFile } from 'node:fs/promises'
import { join, resolve } from 'node:path'
import { StringDecoder } from 'node:string_decoder'
import type { Script } from '../../machines/model/action.ts'
import { WorkError } from '../../machines/model/errors.ts'
import { interpreterOf } from '../../machines/model/scripts.ts'
import type { ExecResult } from '../agents/actor.ts'
import type { AgentProgram } from '../agents/harness.ts'
import type { Input } from '../input/load.ts'
import { loadInput } from '../input/load.ts'
import type { Launch } from '../options.ts'
import { ownerMarker, rootOf } from '../plans/files.ts'
import { view } from '../plans/view.ts'
import { type CommandResult, runCommand } from '../processes/run.ts'
import { confining } from './confined.ts'
import { environmentOf } from './environment.ts'
import { hintOnFailure } from './hints.ts'
import type { Try } from './try.ts'

/** `sysexits.h` calls it EX_TEMPFAIL. */
const TRY_AGAIN = 75
const MAX_CAPTURED = 16 * 1024 * 1024

type Stream = 'stdout' | 'stderr'
type Request = Omit<ReturnType<Input['parseExec']>, 'input'> &
  Partial<Pick<AgentProgram, 'input' | 'stop' | 'interrupt'>>

class CommandFailed extends WorkError {
  override readonly name = 'CommandFailed'
}

/** Every command of every plan starts here, so none escapes the host's `env` and `exec`, confinement, or the clean-up. */
async function launch(
  attempt: Try,
  { command, cwd = '.', env, input, interrupt }: Request,
  signal: AbortSignal,
  onOutput: (stream: Stream, chunk: Buffer) => void,
): Promise<CommandResult> {
  const { services, plan, planActor } = attempt.activity
  const argv = typeof command === 'string' ? ['/bin/sh', '-c', command] : command
  const folder = resolve(attempt.cwd, cwd)
  let chosen: Launch = { argv, cwd: folder, env: { ...(await environmentOf(attempt)), PWD: folder, ...env } }
  if (services.exec) {
    const wrapped = (await loadInput()).parseLaunch(await services.exec(chosen, view(services, planActor.entry)))
    chosen = { argv: wrapped.argv, cwd: wrapped.cwd ?? chosen.cwd, env: wrapped.env ?? chosen.env }
  }
  if (env ?? services.exec) attempt.activity.secrets.add(chosen.env)
  return confining(attempt, chosen, (started) => {
    const marked = { ...started.env, PLANCHART_OWNER: ownerMarker(planActor.owner, plan.id) }
    return runCommand({ ...started, env: marked, input, signal, interrupt, onOutput, groups: attempt.groups })
  })
}

/** Inside the sandbox, a script finds its dependencies and is seen in a container. Inside `.git`, no checkpoint takes it. */
function scriptFile({ activity, cwd }: Try): string {
  const gitDir = join(rootOf(activity.plan, { path: cwd }), '.git')
  return join(existsSync(gitDir) ? gitDir : cwd, `planchart-script-${activity.services.stamp().id}`)
}

async function launchScript(attempt: Try, script: Script): Promise<CommandResult> {
  const { run, shell = attempt.activity.history.definition.action.shell, cwd, env } = script
  const write = (stream: Stream, chunk: Buffer): void => attempt.write(stream, chunk)
  const start = (command: string | string[]): Promise<CommandResult> =>
    launch(attempt, { command, cwd, env }, attempt.signal, write)
  const interpreter = interpreterOf(run)
  if (!interpreter) return start(shell === 'bash' ? ['bash', '-eo', 'pipefail', '-c', run] : run)
  const file = scriptFile(attempt)
  await writeFile(file, run, { mode: 0o600 })
  return start([...interpreter, file]).finally(() => rm(file, { force: true }))
}

/** Runs a script in the shell or interpreter that it names, and throws unless it succeeds. */
export async function shell(attempt: Try, script: Script): Promise<void> {
  const { exitCode, signal } = await attempt.own(() => launchScript(attempt, script))
  if (exitCode === 0) return
  const how = exitCode === null ? `was killed by ${signal}` : `exited with code ${exitCode}`
  const category = exitCode === TRY_AGAIN ? 'transient' : 'execution'
  const hint = await hintOnFailure(attempt, script.run, resolve(attempt.cwd, script.cwd ?? '.'), exitCode)
  throw new CommandFailed(category, `${attempt.task.title} ${how}`, { output: attempt.output, hint })
}

/** `ctx.exec`. */
export async function exec(attempt: Try, request: Request): Promise<ExecResult> {
  const { clock } = attempt.activity.services
  const decoders = { stdout: new StringDecoder(), stderr: new StringDecoder() }
  const captured = { stdout: '', stderr: '' }
  const capture = (stream: Stream, chunk: Buffer): void => {
    const text = decoders[stream].write(chunk)
    // Cut only now and then, since each cut copies what is kept.
    captured[stream] =
      (captured[stream].length > 2 * MAX_CAPTURED ? captured[stream].slice(-MAX_CAPTURED) : captured[stream]) + text
    if (!request.quiet) attempt.write(stream, chunk)
    request.onOutput?.(stream, text)
  }

  const stopper = new AbortController()
  const stop = (): void => stopper.abort()
  const timer = request.timeout && clock.setTimeout(stop, request.timeout)
  attempt.signal.addEventListener('abort', stop)
  request.stop?.addEventListener('abort', stop)
  try {
    const result = await attempt.own(() => launch(attempt, request, stopper.signal, capture))
    attempt.checkLive()
    const [stdout, stderr] = [captured.stdout.slice(-MAX_CAPTURED), captured.stderr.slice(-MAX_CAPTURED)]
    return { ...result, timedOut: stopper.signal.aborted, stdout, stderr }
  } finally {
    attempt.signal.removeEventListener('abort', stop)
    if (timer !== undefined) clock.clearTimeout(timer)
  }
}
