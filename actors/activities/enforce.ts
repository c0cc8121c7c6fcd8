import { WorkError, type WorkErrorOptions } from '../../machines/model/errors.ts'
import type { Revision } from '../../machines/model/files.ts'
import type { Invariant } from '../../machines/model/invariants.ts'
import { listPaths } from '../../machines/model/paths.ts'
import { classify } from '../agents/classify/index.ts'
import { actorOf, SHELL } from '../agents/registry.ts'
import { matchPaths } from '../plans/patterns.ts'
import { type Activity, TryFailed } from './activity.ts'
import { setUpMidway } from './setup.ts'
import { shell } from './shell.ts'
import { Try } from './try.ts'
import { inspect } from './validate.ts'

class InvariantBroken extends WorkError {
  override readonly name = 'InvariantBroken'

  constructor(activity: Activity, { text }: Invariant, why: string, output: string) {
    super('invariant', `The invariant "${text}" was broken: ${why}`, { output, ...adviceFor(activity) })
  }
}

/** The category's own advice is to give guidance, which only an actor can heed. */
function adviceFor({ plan, history }: Activity): WorkErrorOptions {
  const step = history.line.steps.at(plan.nextStep)
  if (!step) return { hint: 'Edit the files in the sandbox until it holds, or change the invariant. Then retry.' }
  if (actorOf(step, history.definition.action) !== SHELL) return {}
  return { hint: 'Change the step or the invariant, then reload.', remedy: { move: 'retry', reload: true } }
}

export function hasChecks({ history }: Activity): boolean {
  return history.invariants.some(({ check }) => check !== undefined)
}

/** Throws if a protected path differs between two commits. */
export async function enforceProtection(activity: Activity, before: string, after: string): Promise<void> {
  const protecting = activity.history.invariants.filter(({ protect }) => protect !== undefined)
  if (protecting.length === 0 || before === after) return
  const changes = await activity.workspace.repository.changes(before, after)
  for (const invariant of protecting) {
    const paths = await matchPaths(changes, invariant.protect ?? [], activity.plan)
    if (paths.length === 0) continue
    throw new InvariantBroken(activity, invariant, `${listPaths(paths)} must not change`, paths.join('\n'))
  }
}

/** Runs the invariants' commands on the files that are in the sandbox, and throws at the first that fails. */
export async function runChecks(activity: Activity): Promise<void> {
  for (const invariant of activity.history.invariants) {
    const { check } = invariant
    if (check === undefined) continue
    const attempt = new Try(activity, { title: 'its check', label: 'invariant', mode: 'shell' })
    await attempt
      .run(() => shell(attempt, { run: check }))
      .catch((thrown: unknown) => {
        if (!(thrown instanceof TryFailed)) throw thrown
        const { message, traceback } = classify(thrown.cause, 'shell', activity.secrets)
        throw new TryFailed(new InvariantBroken(activity, invariant, message, traceback), 'shell')
      })
  }
}

/** What its calls and its earlier tries left is this step's doing too. What a person or a child changed between is not. */
async function protectThroughout(activity: Activity, { commit }: Revision): Promise<void> {
  let end: string | undefined = commit
  for (const { kind, revision } of activity.history.ancestry()) {
    if (kind === 'partial' || kind === 'call') end ??= revision?.commit
    else {
      if (end && revision) await enforceProtection(activity, revision.commit, end)
      if (kind === 'step' || kind === 'base') return
      end = undefined
    }
  }
}

/** Holds what a step has left to the invariants, before it is journaled. */
export async function enforceOnStep(activity: Activity, revision: Revision | null): Promise<void> {
  if (!activity.history.invariants.some(({ check, protect }) => check ?? protect)) return
  if (revision) await protectThroughout(activity, revision)
  if (!hasChecks(activity)) return
  await setUpMidway(activity, revision)
  await runChecks(activity)
  if (revision && (await inspect(activity, revision)).isChanged) await activity.workspace.checkout.restore(revision)
}
