import type { Validation } from '../../machines/action.ts'
import { WorkError } from '../../machines/errors.ts'
import type { Cause } from '../../machines/failure.ts'
import type { Revision } from '../../machines/files.ts'
import { classify } from '../classify.ts'
import { contextOf } from './context.ts'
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
      if (run !== undefined) return attempt.shell(run)
      const verdict = await work.services.validators.get(name)?.(contextOf(attempt))
      if (verdict === false) throw new WorkError('execution', `${title} gave false`)
    })
    return null
  } catch (thrown) {
    if (!(thrown instanceof TryFailed)) throw thrown
    const cause = classify(thrown.cause, mode, work.secrets)
    return cause.message.startsWith(title) ? cause : { ...cause, message: `${title} failed: ${cause.message}` }
  }
}

/**
 * Runs the action's validations in an open sandbox, on `candidate` if that is given and on the last checkpoint if
 * not. Then it puts the sandbox back, so that what they leave behind is no part of the plan, and closes it.
 */
export async function validate(work: Work, candidate?: Revision): Promise<void> {
  const { validations } = work.history.definition.action
  const { sandbox } = work
  if (candidate) {
    await work.durable()
    await sandbox.checkout.restore(candidate)
  }

  const failures: Cause[] = []
  for (const validation of validations) {
    const failure = await check(work, validation)
    const { name, mode } = validation
    work.send({ type: 'VALIDATED', result: { name, mode, passed: !failure, message: failure?.message ?? 'ok' } })
    if (failure && mode === 'required') failures.push(failure)
    else if (failure) work.send({ type: 'WARN', message: `${failure.message}. It is only informational.` })
  }

  const revision = work.plan.head?.revision
  if (revision && validations.length > 0) await sandbox.checkout.restore(revision)
  if (revision) work.send({ type: 'SANDBOX', writing: false })

  const [first] = failures
  if (!first) return
  const message = failures.map((failure) => failure.message).join('\n')
  const output = failures.map((failure) => failure.traceback).join('\n')
  throw new TryFailed(new ValidationFailed('validation', message, { output }), first.mode)
}
