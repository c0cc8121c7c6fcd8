import type { Validation } from '../../machines/model/action.ts'
import { WorkError, type WorkErrorOptions } from '../../machines/model/errors.ts'
import type { Cause } from '../../machines/model/failure.ts'
import type { Revision } from '../../machines/model/files.ts'
import { listPaths } from '../../machines/model/paths.ts'
import type { Report } from '../../machines/plan/events.ts'
import { promptStep } from '../../machines/plan/revise.ts'
import { classify } from '../agents/classify/index.ts'
import { loadInput } from '../input/load.ts'
import { type Activity, TryFailed } from './activity.ts'
import { contextOf } from './context.ts'
import type { Outcome } from './review.ts'
import { setUp } from './setup.ts'
import { shell } from './shell.ts'
import { Try } from './try.ts'

export class ValidationFailed extends WorkError {
  override readonly name = 'ValidationFailed'
}

/** A required validation that could not be judged. The work is not at fault, so no fix is asked for. */
export class NotJudged extends TryFailed {}

/** Gives why it failed, or null if it passed. */
async function check(activity: Activity, validation: Validation): Promise<Cause | null> {
  const { name, run, timeoutMs } = validation
  const title = `Validation "${name}"`
  const mode = run === undefined ? 'function' : 'shell'
  const attempt = new Try(activity, { title, label: name, mode, timeoutMs })
  try {
    await attempt.run(async () => {
      if (run !== undefined) return shell(attempt, { ...validation, run })
      const verdict = await activity.services.validators.get(name)?.(contextOf(attempt, await loadInput()))
      if (verdict === false) throw new WorkError('execution', `${title} gave false`)
    })
    return null
  } catch (thrown) {
    if (!(thrown instanceof TryFailed)) throw thrown
    const cause = classify(thrown.cause, mode, activity.secrets)
    return cause.message.startsWith(title) ? cause : { ...cause, message: `${title} failed: ${cause.message}` }
  }
}

async function judge(activity: Activity, validation: Validation, files: Revision | null | undefined): Promise<Outcome> {
  const { actor } = validation
  if (actor === undefined) return { failure: (await check(activity, validation)) ?? undefined }
  return (await import('./review.ts')).review(activity, { ...validation, actor }, files)
}

/** What a check has done to the files. `rewritten` are those that it changed or deleted, and did not just add. */
export async function inspect(
  activity: Activity,
  { commit }: Revision,
): Promise<{ isChanged: boolean; rewritten: string[] }> {
  const { workspace } = activity
  const after = await workspace.checkout.peek(commit).catch(() => undefined)
  if (after === commit) return { isChanged: false, rewritten: [] }
  // It has left something that no checkpoint could hold, such as a huge report.
  if (after === undefined) return { isChanged: true, rewritten: [] }
  await workspace.noteChange(activity, commit, after)
  const changes = await workspace.repository.changes(commit, after)
  return { isChanged: true, rewritten: changes.filter(({ status }) => status !== 'added').map(({ path }) => path) }
}

/** Or the next check would judge files that will never land, such as those that a formatter has fixed. */
export async function takeBackRewrites(
  activity: Activity,
  title: string,
  files: Revision | null | undefined,
): Promise<void> {
  const rewritten = files ? (await inspect(activity, files)).rewritten : []
  if (!files || rewritten.length === 0) return
  const message = `${title} changed ${listPaths(rewritten)}. That is taken back, so make it a step if it should land.`
  activity.send({ type: 'WARN', message })
  await activity.durable()
  await activity.workspace.checkout.restore(files)
}

/** A person or an agent may be at work in the sandbox, and what they write cannot be told from what a check does. */
async function keepChanges(activity: Activity, name: string): Promise<void> {
  const checkpointId = await activity.workspace.preserve(activity, `Changed during "${name}"`)
  if (checkpointId === undefined) return
  const rollback = activity.services.planCommandLine(activity.plan.id)('rollback', checkpointId)
  const message = `Files changed while "${name}" ran, and are taken back. If that was your work: ${rollback}`
  activity.send({ type: 'WARN', message })
}

/** Runs the action's validations on the files that are in the sandbox. Gives the failures of the required ones. */
export async function runValidations(
  activity: Activity,
  files: Revision | null | undefined,
  validations = activity.history.definition.action.validations,
): Promise<Cause[]> {
  const failures: Cause[] = []
  for (const validation of validations) {
    await setUp(activity, files)
    const { failure, note = 'ok', unjudged } = await judge(activity, validation, files)
    const { name, mode } = validation
    activity.send({ type: 'VALIDATED', result: { name, mode, passed: !failure, message: failure?.message ?? note } })
    if (unjudged && mode === 'required') throw new NotJudged(unjudged.cause, unjudged.mode)
    if (failure && mode === 'required') failures.push(failure)
    else if (failure) activity.send({ type: 'WARN', message: `${failure.message}. It is only informational.` })
    if (activity.plan.goal.validations === 'only') await keepChanges(activity, name)
    await takeBackRewrites(activity, `Validation "${name}"`, files)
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
export async function closeSandbox(activity: Activity): Promise<void> {
  const revision = activity.plan.head?.revision
  if (!revision) return
  await activity.workspace.checkout.restore(revision)
  activity.send({ type: 'SANDBOX', writing: false })
}

function fixPrompt(failures: Cause[]): string {
  const reports = failures.map(({ message, traceback }) => [...new Set([message, traceback])].join('\n\n'))
  return `The work fails its checks. Mend the cause, and do not weaken the checks.\n\n${reports.join('\n\n')}`
}

/** Runs the validations after the last step. With a failure it offers a step to fix it, if there is an actor for that. */
export async function validate(activity: Activity): Promise<Report> {
  const failures = await runValidations(activity, activity.plan.head?.revision)
  await closeSandbox(activity)
  if (failures.length === 0) return { type: 'EXECUTED', validated: true }

  const { definition, line } = activity.history
  const { fixAttempts: attempts } = definition.action
  const failed = activity.failureOf(refuse(failures))
  const mayFix = attempts > 0 && activity.plan.goal.validations !== 'only'
  const actor = mayFix ? await activity.services.registry.fixerOf(definition.action) : undefined
  if (actor === undefined) return failed
  const step = { ...promptStep(line, 'fix', fixPrompt(failures)), actor }
  const problem = failures.map(({ message }) => message).join('\n')
  return { type: 'FIX', step, problem, limit: { attempts, cause: failed.cause, policy: failed.policy } }
}
