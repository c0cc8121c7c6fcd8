import { createHash } from 'node:crypto'
import { realpath } from 'node:fs/promises'
import { basename, resolve } from 'node:path'
import { PlanchartError } from '../../machines/model/errors.ts'
import type { ProjectLink } from '../../machines/model/plan.ts'
import type { Project } from '../../store/catalog/entries.ts'
import { gitVersion, identifyProject, NO_FOLDER, resolveBase } from '../../store/git/index.ts'
import { refuseIncludes } from '../catalog/projects.ts'

const MAX_SEGMENT_BYTES = 255

function storeName(...parts: unknown[]): string {
  return createHash('sha256').update(parts.map(String).join('\0')).digest('hex').slice(0, 20)
}

/** The name becomes a folder in the data folder, so one that could lead elsewhere, or be taken for git's, is left out. */
function folderNamed(name: string): Pick<ProjectLink, 'folder'> {
  const isSafe = !/^(\.{0,2}|\.git)$|[/\\\p{Cc}]/iu.test(name) && Buffer.byteLength(name) <= MAX_SEGMENT_BYTES
  return isSafe ? { folder: name } : {}
}

/** The folder that `git clone` would make. */
function cloneName(url: string): string {
  return url.replace(/\/*(\.git)?\/*$/, '').replace(/^.*[/:]/, '')
}

export function refuseBase(name: string): never {
  const way = 'Register the other branch as a project, with `planchart project create --remote URL --branch B`.'
  throw new PlanchartError(
    'INVALID_INPUT',
    `Project ${name} is one branch of a remote, so --base cannot name another. ${way}`,
  )
}

/** What a new plan keeps of its project. `include` and `base` are the plan's own. */
export async function linkTo(
  { name, path, remote: url, branch }: Project,
  include: string[],
  base?: string,
): Promise<ProjectLink> {
  if (!(await gitVersion(process.env))) {
    throw new PlanchartError('IO_ERROR', 'A plan with a project needs git 2.38 or later, and there is none on the PATH')
  }
  if (url && branch) {
    if (include.length > 0) refuseIncludes(name)
    if (base !== undefined) refuseBase(name)
    const remote = { url, branch }
    return { name, identity: NO_FOLDER, repository: storeName(url), remote, ...folderNamed(cloneName(url)) }
  }
  const identity = await identifyProject(path, process.env)
  if (!identity) throw new PlanchartError('INVALID_INPUT', `The folder of project ${name}, ${path}, does not exist`)
  const levels = identity.subfolder.split('/').filter(Boolean)
  const root = resolve(await realpath(path), ...levels.map(() => '..'))
  return {
    name,
    identity,
    repository: storeName(path, identity.git?.fingerprint),
    ...folderNamed(basename(root)),
    ...(include.length > 0 && { include }),
    ...(base !== undefined && { base: await resolveBase(path, base, process.env) }),
  }
}
