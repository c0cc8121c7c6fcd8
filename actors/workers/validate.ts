import type { Validation } from '../../machines/action.ts'
import { WorkError } from '../../machines/errors.ts'
import type { Cause } from '../../machines/failure.ts'
import { loadInput } from '../../store/input/load.ts'
import { classify } from '../classify.ts'
import { contextOf } from './context.ts'
import { shell } from './shell.ts'
import { Try } from './try.ts'
import { TryFailed, type Work } from './work.ts'

class ValidationFailed extends WorkError {
  override readonly name = 'ValidationFailed'
}

/** Gives why it failed, or null if it passed. */
async function check(work: Work, { name, run, timeoutMs }: Validation): Promise<Cause | null> {
  const title = `Validation "${name}"`
  const mode = run === undefined ? 'function' : 'shell'
  const attempt = new Try(work, { title, label: name, mode, timeoutMs })
  try {
    await attempt.run(async () => {
      if (run !== undefined) return shell(attempt, run)
      const verdict = await work.services.validators.get(name)?.(contextOf(attempt, await loadInput()))
      if (verdict === false) throw new WorkError('execution', `${title} gave false`)
    })
    return null
  } catch (thrown) {
    if (!(thrown instanceof TryFailed)) throw thrown
    const cause = classify(thrown.cause, mode, work.secrets)
    return cause.message.startsWith(title) ? cause : { ...cause, message: `${title} failed: ${cause.message}` }
  }
}

/** Runs the action's validations on the files that are in the sandbox. Gives the failures of the required ones. */
export async function runValidations(work: Work): Promise<Cause[]> {
  const failures: Cause[] = []
  for (const validation of work.history.definition.action.validations) {
    const failure = await check(work, validation)
    const { name, mode } = validation
    work.send({ type: 'VALIDATED', result: { name, mode, passed: !failure, message: failure?.message ?? 'ok' } })
    if (failure && mode === 'required') failures.push(failure)
    else if (failure) work.send({ type: 'WARN', message: `${failure.message}. It is only informational.` })
  }
  return failures
}

export function refuse(failures: Cause[]): TryFailed {
  const message = failures.map((failure) => failure.message).join('\n')
  const output = failures.map((failure) => failure.traceback).join('\n')
  return new TryFailed(new ValidationFailed('validation', message, { output }), failures[0]?.mode ?? 'runtime')
}

/** Ends our writing to the sandbox. What checks have left behind there is no part of the plan. */
export async function closeSandbox(work: Work, hasLeftovers: boolean): Promise<void> {
  const revision = work.plan.head?.revision
  if (!revision) return
  if (hasLeftovers) await work.sandbox.checkout.restore(revision)
  work.send({ type: 'SANDBOX', writing: false })
}
