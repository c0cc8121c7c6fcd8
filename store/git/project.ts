import { statSync } from 'node:fs'
import { realpath } from 'node:fs/promises'
import { join, relative } from 'node:path'
import { WorkError } from '../../machines/model/errors.ts'
import { unlessMissing } from './disk.ts'
import { type Env, plumbingEnv } from './environment.ts'
import { Git } from './git.ts'
import type { GitResult } from './launch.ts'
import { Recent } from './recent.ts'

/** Where a project's files are, and its repository if it has one. */
export interface Project {
  /** The top of the working tree, or the folder itself if it is in no repository. */
  root: string
  subfolder: string
  repo: ProjectRepo | undefined
}

export interface ProjectRepo {
  /** Runs in the root, on the repository's own index and objects. */
  git: Git
  gitDir: string
  /** Differs from `gitDir` in a linked worktree. */
  commonDir: string
  objectFormat: string
}

export interface Head {
  /** The ref that a commit would move: a branch's full name, or `HEAD` when detached. */
  ref: string
  branch: string | null
  /** Null before the first commit. */
  commit: string | null
  /** The commit's tree, where git has told it. */
  tree?: string
}

const LOCATE = [
  'rev-parse',
  '--path-format=absolute',
  '--show-toplevel',
  '--git-dir',
  '--git-common-dir',
  '--show-object-format',
]

/** What git has said of the roots of ordinary repositories, by their stamps. */
const located = new Recent<GitResult>()

/** Differs if the folder's `.git` has been replaced, has lost a part, or has other settings or another owner. */
function stampOf(folder: string): string | undefined {
  try {
    const { ctimeNs } = statSync(join(folder, '.git', 'config'), { bigint: true })
    const parts = ['..', '.', 'objects', 'refs'].map((name) => statSync(join(folder, '.git', name)))
    const hasHead = statSync(join(folder, '.git', 'HEAD')).size > 0
    return [folder, ctimeNs, hasHead, ...parts.flatMap(({ ino, uid, mode }) => [ino, uid, mode])].join()
  } catch {
    return undefined
  }
}

export async function locateProject(anywhere: Git, path: string): Promise<Project> {
  const folder = await unlessMissing(realpath(path))
  if (folder === undefined) {
    throw new WorkError('resource', `The project's folder, ${path}, is gone.`, { hint: 'Put it back, then retry.' })
  }
  const plain = { root: folder, subfolder: '', repo: undefined }
  const git = anywhere.with({ cwd: folder })
  const stamp = stampOf(folder)
  const { exitCode, stdout, stderr } = (stamp && located.get(stamp)) || (await git.run(LOCATE, { allow: [128] }))
  if (stderr.includes('not a git repository (or any')) return plain
  if (exitCode !== 0) throw new WorkError('resource', `git cannot work in ${folder}: ${stderr.trim()}`)
  const [root = '', gitDir = '', commonDir = '', objectFormat = ''] = stdout.toString().split('\n')
  if (stamp && root === folder && commonDir === join(folder, '.git')) located.set(stamp, { exitCode, stdout, stderr })
  const subfolder = relative(root, folder)
  // A repository that ignores the folder, such as one of dotfiles in the home folder, has no say in it.
  if (subfolder !== '' && (await git.holds(['check-ignore', '--quiet', '.']))) return plain
  return { root, subfolder, repo: { git: git.with({ cwd: root }), gitDir, commonDir, objectFormat } }
}

/** `locateProject`, where there is no object store yet whose git could be used. */
export function projectAt(path: string, env: Env): Promise<Project> {
  return locateProject(new Git(path, plumbingEnv(env)), path)
}

export async function readHead({ git }: ProjectRepo): Promise<Head> {
  // HEAD is read once for each name, so the first and the third say whether it moved meanwhile.
  const names = ['HEAD', 'HEAD^{tree}', 'HEAD', '--symbolic-full-name', 'HEAD', '--']
  const [commit = null, tree, again, ref, end] = await git.lines(['rev-parse', ...names], { allow: [128] })
  if (ref && end) return { ...headAt(ref, commit), ...(again === commit && { tree }) }
  // There is no commit yet, or a branch or tag is also called HEAD.
  const named = await git.text(['symbolic-ref', '--quiet', 'HEAD'], { allow: [1] })
  return headAt(named || 'HEAD', await resolveRef(git, 'HEAD'))
}

function headAt(ref: string, commit: string | null): Head {
  return { ref, branch: ref === 'HEAD' ? null : ref.replace('refs/heads/', ''), commit }
}

export async function resolveRef(git: Git, ref: string): Promise<string | null> {
  return (await git.text(['rev-parse', '--quiet', '--verify', ref], { allow: [1] })) || null
}
