import { isDeepStrictEqual } from 'node:util'
import { PlanchartError } from '../../machines/model/errors.ts'
import { isPartial } from '../../machines/model/landing.ts'
import { listPaths } from '../../machines/model/paths.ts'
import type { ApplyRequest, Plan } from '../../machines/model/plan.ts'
import { currentCommit, repositoryOf } from '../plans/files.ts'
import { checkLanding } from '../plans/landing.ts'
import { anchor, chooserOf, flawOf } from '../plans/selection.ts'
import type { Services } from '../services.ts'

/** How a plan's work lands. */
export interface LandingOptions {
  /** Write the files, and leave them uncommitted. */
  noCommit?: boolean
  /** Write a new branch with this name, or finish the plan's own draft, and leave the checkout alone. */
  branch?: string
  /** The commit's message. Default: the action's description. */
  message?: string
  /** One commit for each step that changed something, with the step's name as its subject. */
  commitPerStep?: boolean
  /** Run the project's pre-commit and commit-msg hooks. One that fails or changes files refuses the apply. */
  verify?: boolean
  /** Then push the branch, never with force. `applied.push` says how that went. */
  push?: boolean
}

export interface ApplyOptions extends LandingOptions {
  /** Only the changes to these files or folders, named as for `diff`. They are validated without the rest. */
  only?: readonly string[]
  /** All but these. */
  except?: readonly string[]
  /** A folder in the project or the sandbox, from which those paths count first. */
  cwd?: string
  /** Refuse unless the sandbox still holds exactly this checkpoint: the one that was reviewed. */
  expectCheckpoint?: string
}

/** A mistyped path would land too little or too much, so each has to name a change. */
async function withAnchoredPaths(
  services: Services,
  plan: Plan,
  given: ApplyRequest,
  cwd?: string,
): Promise<ApplyRequest> {
  const [base, commit] = [plan.head?.revision?.base, await currentCommit(services, plan)]
  if (!base || !commit) return given
  const repository = repositoryOf(services, plan)
  const changed = await repository.changedPaths({ base, commit })
  const request = { ...given }
  for (const flag of ['only', 'except'] as const) {
    const names = given[flag]?.map(async (path) => {
      const name = await anchor(services, plan, path, changed, cwd)
      if (name !== undefined) return name
      const known = `It changes ${listPaths(changed) || 'no files'}.`
      throw new PlanchartError(
        'INVALID_INPUT',
        `--${flag} ${listPaths([path])} names none of the plan's changes. ${known}`,
      )
    })
    if (names) request[flag] = await Promise.all(names)
  }
  const flaw = flawOf(await repository.part({ base, commit }, await chooserOf(request)))
  if (flaw) throw new PlanchartError('INVALID_INPUT', flaw)
  return request
}

/** Refuses what could not be done as it is asked, and gives the request with its paths from the repository's root. */
export async function vetApply(
  services: Services,
  plan: Plan,
  given: ApplyRequest,
  cwd?: string,
): Promise<ApplyRequest> {
  await checkLanding(services, given, plan)
  const request = isPartial(given) ? await withAnchoredPaths(services, plan, given, cwd) : given
  const [asked, landed] = [request, plan.applyRequest].map(({ only, except }) => [only, except])
  // To apply again does nothing, which would pass for having applied the rest.
  if (plan.applied?.filesLeftOut && !isDeepStrictEqual(asked, landed)) {
    const advice = `Next: ${services.planCommandLine(plan.id)('fork')}`
    throw new PlanchartError(
      'ILLEGAL_STATE',
      `Plan ${plan.id} has been applied in part. The rest takes a new plan. ${advice}`,
    )
  }
  return request
}
