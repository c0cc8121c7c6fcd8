import type { Validation } from '../../machines/action.ts'
import { WorkError, type WorkErrorOptions } from '../../machines/errors.ts'
import type { Cause } from '../../machines/failure.ts'
import type { Revision } from '../../machines/files.ts'
import { listPaths } from '../../machines/paths.ts'
import { loadInput } from '../../store/input/load.ts'
import { classify } from '../classify.ts'
import { contextOf } from './context.ts'
import { setUp } from './setup.ts'
import { shell } from './shell.ts'
import { Try } from './try.ts'
import { TryFailed, type Work } from './work.ts'

class ValidationFailed extends WorkError {
  override readonly name = 'ValidationFailed'
}

/** Gives why it failed, or null if it passed. */
async function check(work: Work, validation: Validation): Promise<Cause | null> {
  const { name, run, timeoutMs } = validation
  const title = `Validation "${name}"`
  const mode = run === undefined ? 'function' : 'shell'
  const attempt = new Try(work, { title, label: name, mode, timeoutMs })
  try {
    await attempt.run(async () => {
      if (run !== undefined) return shell(attempt, { ...validation, run })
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

/** What a check has done to the files. `rewritten` are those that it changed or deleted, and did not just add. */
export async function inspect(work: Work, { commit }: Revision): Promise<{ isChanged: boolean; rewritten: string[] }> {
  const { sandbox } = work
  const after = await sandbox.checkout.peek(commit).catch(() => undefined)
  if (after === commit) return { isChanged: false, rewritten: [] }
  // It has left something that no checkpoint could hold, such as a huge report.
  if (after === undefined) return { isChanged: true, rewritten: [] }
  await sandbox.noteChange(work, commit, after)
  const changes = await sandbox.repository.changes(commit, after)
  return { isChanged: true, rewritten: changes.filter(({ status }) => status !== 'added').map(({ path }) => path) }
}

/** Or the next check would judge files that will never land, such as those that a formatter has fixed. */
export async function takeBackRewrites(work: Work, title: string, files: Revision | null | undefined): Promise<void> {
  const rewritten = files ? (await inspect(work, files)).rewritten : []
  if (!files || rewritten.length === 0) return
  const message = `${title} changed ${listPaths(rewritten)}. That is taken back, so make it a step if it should land.`
  work.send({ type: 'WARN', message })
  await work.durable()
  await work.sandbox.checkout.restore(files)
}

/** Runs the action's validations on the files that are in the sandbox. Gives the failures of the required ones. */
export async function runValidations(work: Work, files: Revision | null | undefined): Promise<Cause[]> {
  const failures: Cause[] = []
  for (const validation of work.history.definition.action.validations) {
    await setUp(work, files)
    const failure = await check(work, validation)
    const { name, mode } = validation
    work.send({ type: 'VALIDATED', result: { name, mode, passed: !failure, message: failure?.message ?? 'ok' } })
    if (failure && mode === 'required') failures.push(failure)
    else if (failure) work.send({ type: 'WARN', message: `${failure.message}. It is only informational.` })
    await takeBackRewrites(work, `Validation "${name}"`, files)
  }
  return failures
}

export function refuse(failures: Cause[], advice?: WorkErrorOptions): TryFailed {
  const message = failures.map((failure) => failure.message).join('\n')
  const output = failures.map((failure) => failure.traceback).join('\n')
  const { hint, remedy } = failures.find((failure) => failure.hint) ?? advice ?? {}
  return new TryFailed(
    new ValidationFailed('validation', message, { output, hint, remedy }),
    failures[0]?.mode ?? 'runtime',
  )
}

/** Ends our writing to the sandbox. What checks have left behind there is no part of the plan. */
export async function closeSandbox(work: Work, hasLeftovers: boolean): Promise<void> {
  const revision = work.plan.head?.revision
  if (!revision) return
  if (hasLeftovers) await work.sandbox.checkout.restore(revision)
  work.send({ type: 'SANDBOX', writing: false })
}
