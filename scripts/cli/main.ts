import { takeUnhandled } from '../../actors/agents/public.ts'
import { PlanchartError } from '../../index.ts'
import type { Result } from './command.ts'
import { refuseLoneId } from './default-plan.ts'
import { Envelope } from './envelope.ts'
import { Declined, EXIT, exitCodeOfError } from './exit.ts'
import type { Io } from './io.ts'
import { type Invocation, parse } from './parse.ts'
import { inTermsOfFlags } from './render/words.ts'
import { Session } from './session.ts'
import { FORMATS, toFormat } from './settings.ts'

/**
 * Runs one command line, and gives its exit code.
 *
 * @example process.exitCode = await main(['plan', 'list'], process)
 */
export async function main(argv: string[], io: Io): Promise<number> {
  const invocation = parse(argv)
  const session = new Session(io, invocation.settings, invocation.command.isQuick ?? false)
  let exitCode: number | undefined

  function onUnhandled(error: unknown): void {
    const message = takeUnhandled(error)
    if (message === undefined) return
    if (exitCode === undefined) return session.warn(message)
    // The result is out, and only what an actor left running keeps the process alive.
    session.stderr.print([message])
    io.exit(exitCode)
  }
  io.on('uncaughtException', onUnhandled)
  io.on('unhandledRejection', onUnhandled)

  try {
    return (exitCode = await answer(invocation, session, io))
  } finally {
    // A rejection of this function comes to the listeners as well, and must not pass for a success.
    exitCode ??= EXIT.failed
  }
}

async function answer(invocation: Invocation, session: Session, io: Io): Promise<number> {
  const started = new Date()
  const { format, messages, stdout, stderr } = session
  const screen = invocation.command.ownsStdout ? stderr : stdout
  const envelope = format === 'json' || format === 'yaml' ? new Envelope(format, screen, invocation.name) : undefined

  let result: Omit<Result, 'show'>
  try {
    result = await perform(invocation, session, io)
    if (envelope && result.list) result.data = await envelope.take(result.list)
  } catch (error) {
    result = await refuse(error, session)
  }
  if (!result.linger) await session.close()

  let exitCode = session.interruption.exitCode ?? result.exitCode ?? EXIT.ok
  await envelope?.finish({ exitCode, data: result.data, messages, started }).catch(async (error: unknown) => {
    exitCode = (await refuse(error, session)).exitCode
    await envelope.finish({ exitCode, data: {}, messages, started })
  })
  await stdout.flushed()
  // A reader that has seen enough, such as `head`, is no fault. A full disk is.
  const fault = stdout.failure?.code === 'EPIPE' ? undefined : stdout.failure
  if (fault) stderr.print([`The result could not be written: ${fault.message}`])
  if (result.linger) await result.linger().finally(() => session.close())
  await stderr.flushed()
  return fault ? exitCode || EXIT.failed : (session.interruption.exitCode ?? exitCode)
}

async function perform(invocation: Invocation, session: Session, { env }: Io): Promise<Result> {
  const { command, input, shifted, warnings } = invocation
  session.stderr.print(warnings)
  if (env.PLANCHART_FORMAT && !toFormat(env.PLANCHART_FORMAT)) {
    const message = `PLANCHART_FORMAT is "${env.PLANCHART_FORMAT}", and must be one of ${FORMATS.join(', ')}`
    throw new PlanchartError('INVALID_INPUT', message)
  }
  if ('detach' in input) session.needCluster('--detach')
  if (shifted) await refuseLoneId(session, shifted)
  const result = await command.run(session, input)
  if (session.isForPeople) session.stdout.print(await result.show())
  return result
}

async function refuse(thrown: unknown, session: Session): Promise<{ data: object; exitCode: number }> {
  // This is how V8 refuses a string that is too long.
  const isTooLong = thrown instanceof RangeError && thrown.message === 'Invalid string length'
  const error = isTooLong ? new PlanchartError('LIMIT_EXCEEDED', 'The result is over the limit of 512 MiB') : thrown
  if (session.interruption.signal.aborted) session.warn('Stopped before the command was done.')
  else if (error instanceof Declined) session.warn('Nothing was changed.')
  else if (error instanceof PlanchartError) session.error(inTermsOfFlags(error.message), error.code)
  else session.error(error instanceof Error ? error.message : String(error))

  const plan = await session.subject?.status().catch(() => session.subject?.$view.get())
  return { data: plan ?? {}, exitCode: exitCodeOfError(error) }
}
