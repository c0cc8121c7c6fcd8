import { PlanchartError } from '../../machines/model/errors.ts'
import { commitFlagsOf, isPartial } from '../../machines/model/landing.ts'
import type { ApplyRequest, Plan } from '../../machines/model/plan.ts'
import { checkCommitsAt } from '../../store/git/index.ts'
import type { Services } from '../services.ts'
import { findProject } from './files.ts'

function refuse(message: string): never {
  throw new PlanchartError('INVALID_INPUT', message)
}

export function checkRemoteLanding({ mode, verify }: ApplyRequest, name: string): void {
  const why = `Project ${name} is a remote, which has no checkout`
  if (mode.kind === 'no-commit')
    refuse(`${why} to leave changes in. Apply with a commit, or to a new branch with --branch.`)
  if (verify) refuse(`${why}, and so no hooks for --verify to run. Make the check a validation.`)
}

export async function checkFolderLanding(request: ApplyRequest, path: string, branch?: string | null): Promise<void> {
  const { mode } = request
  const flags = commitFlagsOf(request)
  if (flags.length > 0)
    await checkCommitsAt(path, flags, branch ?? (mode.kind === 'branch' ? mode.name : undefined), process.env)
}

/** Refuses a way to apply that this plan's target could not honour. */
export async function checkLanding(
  services: Services,
  request: ApplyRequest,
  plan: Pick<Plan, 'project' | 'parent' | 'applied'>,
): Promise<void> {
  const { project: link, parent, applied } = plan
  const [flag] = [...commitFlagsOf(request), ...(isPartial(request) ? ['--only or --except'] : [])]
  const why = parent ? 'A child plan applies to its parent' : 'The plan has no project'
  if (flag && (parent || !link)) refuse(`${why}, so it cannot take ${flag}`)
  if (link?.remote) return checkRemoteLanding(request, link.name)
  if (request.push && applied?.filesChanged && !(applied.commit && applied.branch)) {
    throw new PlanchartError(
      'ILLEGAL_STATE',
      'The plan was applied without a commit on a branch, so it has nothing to push',
    )
  }
  const project = flag && (await findProject(services, plan))
  if (project) await checkFolderLanding(request, project.path, applied?.branch)
}
