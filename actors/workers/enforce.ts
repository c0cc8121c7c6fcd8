import { WorkError, type WorkErrorOptions } from '../../machines/errors.ts'
import type { Revision } from '../../machines/files.ts'
import type { Invariant } from '../../machines/invariants.ts'
import { listPaths } from '../../machines/paths.ts'
import { actorOf, SHELL } from '../cast.ts'
import { classify } from '../classify.ts'
import { matchPaths } from '../owner/patterns.ts'
import { setUpMidway } from './setup.ts'
import { shell } from './shell.ts'
import { Try } from './try.ts'
import { inspect } from './validate.ts'
import { TryFailed, type Work } from './work.ts'

class InvariantBroken extends WorkError {
  override readonly name = 'InvariantBroken'

  constructor(work: Work, { text }: Invariant, why: string, output: string) {
    super('invariant', `The invariant "${text}" was broken: ${why}`, { output, ...adviceFor(work) })
  }
}

/** The category's own advice is to give guidance, which only an actor can heed. */
function adviceFor({ plan, history }: Work): WorkErrorOptions {
  const step = history.line.steps.at(plan.nextStep)
  if (!step) return { hint: 'Edit the files in the sandbox until it holds, or change the invariant. Then retry.' }
  if (actorOf(step, history.definition.action) !== SHELL) return {}
  return { hint: 'Change the step or the invariant, then reload.', remedy: { move: 'retry', reload: true } }
}

export function hasChecks({ history }: Work): boolean {
  return history.invariants.some(({ check }) => check !== undefined)
}

/** Throws if a protected path differs between two commits. */
export async function enforceProtection(work: Work, before: string, after: string): Promise<void> {
  const protecting = work.history.invariants.filter(({ protect }) => protect !== undefined)
  if (protecting.length === 0 || before === after) return
  const changes = await work.sandbox.repository.changes(before, after)
  for (const invariant of protecting) {
    const paths = await matchPaths(changes, invariant.protect ?? [], work.plan)
    if (paths.length === 0) continue
    throw new InvariantBroken(work, invariant, `${listPaths(paths)} must not change`, paths.join('\n'))
  }
}

/** Runs the invariants' commands on the files that are in the sandbox, and throws at the first that fails. */
export async function runChecks(work: Work): Promise<void> {
  for (const invariant of work.history.invariants) {
    const { check } = invariant
    if (check === undefined) continue
    const attempt = new Try(work, { title: 'its check', label: 'invariant', mode: 'shell' })
    await attempt
      .run(() => shell(attempt, { run: check }))
      .catch((thrown: unknown) => {
        if (!(thrown instanceof TryFailed)) throw thrown
        const { message, traceback } = classify(thrown.cause, 'shell', work.secrets)
        throw new TryFailed(new InvariantBroken(work, invariant, message, traceback), 'shell')
      })
  }
}

/** Holds what a step has left to the invariants, before it is journaled. */
export async function enforceOnStep(work: Work, revision: Revision | null): Promise<void> {
  if (!work.history.invariants.some(({ check, protect }) => check ?? protect)) return
  for (const { kind, revision: start } of work.history.ancestry()) {
    // What an earlier try left is this step's doing too.
    if (kind === 'partial') continue
    if (start && revision) await enforceProtection(work, start.commit, revision.commit)
    break
  }
  if (!hasChecks(work)) return
  await setUpMidway(work, revision)
  await runChecks(work)
  if (revision && (await inspect(work, revision)).isChanged) await work.sandbox.checkout.restore(revision)
}
