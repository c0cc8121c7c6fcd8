import type { Outcome, PlanHandle } from '../../index.ts'
import type { Result } from './command.ts'
import { EXIT, exitCodeOfWork } from './exit.ts'
import { fileList } from './render/changes.ts'
import { headline, summary } from './render/plan.ts'
import { Progress } from './render/progress.ts'
import { plainly, type Text } from './render/text.ts'
import type { Session } from './session.ts'

/** Makes a move that starts work, and shows that work on stderr until the plan is at rest. */
export async function work(session: Session, plan: PlanHandle, move: () => Promise<Outcome>): Promise<Outcome> {
  const progress = new Progress(session.stderr, (await plan.status()).totalSteps)
  const { signal } = session.interruption
  const onStop = (): void => progress.stopping()
  const watch = new AbortController()
  let seen = plan.sequence
  let last = Infinity

  async function follow(): Promise<void> {
    for await (const event of plan.watch({ after: seen, signal: watch.signal })) {
      if (event.type === 'plan.warning') session.warn(event.message)
      else progress.show(event)
      if ('sequence' in event) seen = event.sequence
      if (seen >= last) return
      await session.stderr.flushed()
    }
  }

  // Whatever breaks the watch breaks the move as well, and is reported from there.
  const following = follow().catch(() => {})
  signal.addEventListener('abort', onStop)
  try {
    signal.throwIfAborted()
    session.isWorking = true
    const outcome = await move()
    last = plan.sequence
    if (seen < last) await following
    for (const warning of outcome.warnings) session.warn(warning)
    return outcome
  } finally {
    session.isWorking = false
    signal.removeEventListener('abort', onStop)
    watch.abort()
    await following
    progress.end()
  }
}

/** The result of any move: the plan, with its warnings as messages. */
export function moved(session: Session, outcome: Outcome, lines: Text[] = summary(outcome)): Result {
  const { warnings, ...plan } = outcome
  for (const warning of warnings) session.warn(warning)
  return { data: plan, show: () => lines }
}

/** The result of a move that started work, whose exit code says how far that got. */
export function worked(session: Session, plan: PlanHandle, outcome: Outcome): Result {
  const exitCode = exitCodeOfWork(outcome)
  if (exitCode !== EXIT.ok) {
    const next = outcome.nextCommands.slice(0, 1).map((command) => `Next: ${command}`)
    const text = [plainly(headline(outcome)), outcome.errorMessage ?? [], next].flat().join('\n')
    session.messages.push({ level: exitCode === EXIT.stoppedShort ? 'warn' : 'error', text })
  }
  const show = async (): Promise<Text[]> => summary(outcome, isReadyToApply(outcome) ? await changes(plan) : [])
  return { ...moved(session, outcome), show, exitCode }
}

export function isReadyToApply({ phase, state }: Outcome): boolean {
  return phase === 'execute' && state === 'complete'
}

/** The files that applying the plan would change. */
export async function changes(plan: PlanHandle): Promise<Text[]> {
  return fileList((await plan.diff()).files)
}
