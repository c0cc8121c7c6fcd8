import type { ApplyRequest, Plan } from './plan.ts'
import { shellQuote } from './shell-quote.ts'

export function isPartial({ only, except }: ApplyRequest): boolean {
  return only !== undefined || except !== undefined
}

/** The flags that ask for something which only a commit can give. */
export function commitFlagsOf({ commitPerStep, verify, push }: ApplyRequest): string[] {
  return [commitPerStep && '--commit-per-step', verify && '--verify', push && '--push'].filter(
    (flag) => !!flag,
  ) as string[]
}

export function selectionFlagsOf({ only = [], except = [] }: ApplyRequest): string[] {
  return [...only.map((path) => `--only=${shellQuote(path)}`), ...except.map((path) => `--except=${shellQuote(path)}`)]
}

/** Whether the plan has made a commit on a branch of a local project, and has not pushed it. */
export function mayPush({ applied, project, parent }: Plan): boolean {
  const isLocal = project !== null && project.remote === undefined && parent === null
  return isLocal && Boolean(applied?.commit && applied.branch) && applied?.push?.state !== 'done'
}

export function owesPush(plan: Plan): boolean {
  return mayPush(plan) && plan.applied?.push !== undefined
}

export function isPushing({ applied }: Plan): boolean {
  return applied?.push?.state === 'due'
}
