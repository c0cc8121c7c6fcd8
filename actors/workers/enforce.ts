import { posix } from 'node:path'
import { WorkError } from '../../machines/errors.ts'
import type { Revision } from '../../machines/files.ts'
import type { Invariant } from '../../machines/invariants.ts'
import { listPaths } from '../../machines/paths.ts'
import { classify } from '../classify.ts'
import { shell } from './shell.ts'
import { Try } from './try.ts'
import { TryFailed, type Work } from './work.ts'

class InvariantBroken extends WorkError {
  override readonly name = 'InvariantBroken'

  constructor({ text }: Invariant, why: string, output: string) {
    super('invariant', `The invariant "${text}" was broken: ${why}`, { output })
  }
}

export function hasChecks({ history }: Work): boolean {
  return history.invariants.some(({ check }) => check !== undefined)
}

/** Throws if a protected path differs between two commits. A pattern counts from the project's folder and from the root. */
export async function enforceProtection(work: Work, before: string, after: string): Promise<void> {
  const protecting = work.history.invariants.filter(({ protect }) => protect !== undefined)
  if (protecting.length === 0 || before === after) return
  const [{ default: ignore }, changes] = await Promise.all([
    import('ignore'),
    work.sandbox.repository.changes(before, after),
  ])
  const subfolder = work.plan.project?.identity.subfolder ?? ''
  const spellings = (path: string): string[] =>
    [path, posix.relative(`/${subfolder}`, `/${path}`)].filter((each) => each && !each.startsWith('../'))

  for (const invariant of protecting) {
    const matcher = ignore({ ignorecase: false, allowRelativePaths: true }).add(invariant.protect ?? [])
    const paths = changes
      .map(({ path }) => path)
      .filter((path) => spellings(path).some((each) => matcher.ignores(each)))
    if (paths.length > 0) throw new InvariantBroken(invariant, `${listPaths(paths)} must not change`, paths.join('\n'))
  }
}

/** Runs the invariants' commands on the files that are in the sandbox, and throws at the first that fails. */
export async function runChecks(work: Work): Promise<void> {
  for (const invariant of work.history.invariants) {
    const { check } = invariant
    if (check === undefined) continue
    const attempt = new Try(work, { title: 'its check', label: 'invariant', mode: 'shell' })
    await attempt
      .run(() => shell(attempt, check))
      .catch((thrown: unknown) => {
        if (!(thrown instanceof TryFailed)) throw thrown
        const { message, traceback } = classify(thrown.cause, 'shell', work.secrets)
        throw new TryFailed(new InvariantBroken(invariant, message, traceback), 'shell')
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
  await runChecks(work)
  const { sandbox } = work
  if (revision && (await sandbox.checkout.peek(revision.commit)) !== revision.commit)
    await sandbox.checkout.restore(revision)
}
