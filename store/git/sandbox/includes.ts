import { mkdir, readdir } from 'node:fs/promises'
import { join } from 'node:path'
import { copyEntry, copyIndex, entryAt, inBatches, unlessMissing } from '../disk.ts'
import type { ObjectStore } from '../object-store.ts'
import { literalPattern, onDisk, type RawPath, rootOf } from '../paths.ts'
import type { Project } from '../project.ts'
import { dataFolderIn, projectGit } from '../snapshot.ts'
import { readIgnored } from '../status.ts'
import { repointCopy } from './copies.ts'

const LIST = '.worktreeinclude'

/**
 * Copies the ignored files that `globs` or a `.worktreeinclude` name, both in the syntax of `.gitignore`.
 * Where a copy would lead back into the project, it is made to lead to `target`.
 * Returns the ignored files and folders that they came from.
 */
export async function copyIncludes(
  store: ObjectStore,
  project: Project,
  globs: string[],
  target: string,
): Promise<RawPath[]> {
  const { root, subfolder, repo } = project
  const hasList = (await entryAt(join(root, LIST))) ?? (await entryAt(join(root, subfolder, LIST)))
  if (globs.length === 0 && !hasList) return []

  const [named, ignored] = await store.withScratch(async (scratch) => {
    const index = join(scratch, 'index')
    if (repo) await copyIndex(join(repo.gitDir, 'index'), index)
    // Neither command writes an object, and the project's HEAD may be newer than anything in the store.
    const git = repo?.git.with({ env: { GIT_INDEX_FILE: index } }) ?? projectGit(store, project, index)
    const patterns = globs.map((glob) => `--exclude=${fromRoot(glob, subfolder)}`)
    const list = ['ls-files', '-z', '--others', '--ignored', `--exclude-per-directory=${LIST}`, ...patterns]
    return [await git.fields(list), new Set(await readIgnored(git))] as const
  })

  const dataFolder = await dataFolderIn(store, root)
  const sources = new Set<RawPath>()
  async function copy(path: RawPath): Promise<void> {
    // git names a nested repository, such as a dependency that was cloned, as one folder.
    if (path.endsWith('/')) {
      await mkdir(onDisk(target, path), { recursive: true })
      for (const entry of await readdir(onDisk(root, path), { encoding: 'latin1', withFileTypes: true })) {
        const isCopied = entry.isDirectory() || entry.isFile() || entry.isSymbolicLink()
        if (isCopied) await copy(`${path}${entry.name}${entry.isDirectory() ? '/' : ''}`)
      }
      return
    }
    await copyEntry(onDisk(root, path), onDisk(target, path))
    await repointCopy(root, target, path, store.dataDir)
  }
  await inBatches(named, async (path) => {
    const source = rootOf(path, ignored)
    if (source === undefined || rootOf(path, dataFolder)) return
    sources.add(source)
    await unlessMissing(copy(path))
  })
  return [...sources].sort()
}

/** As in a `.gitignore` in the project's folder, a pattern with a slash before its end starts from that folder. */
function fromRoot(glob: string, subfolder: string): string {
  const [, negation = '', pattern = ''] = /^(!?)(.*)$/s.exec(glob) ?? []
  if (!/\/./.test(pattern)) return glob
  return `${negation}${subfolder === '' ? '' : literalPattern(subfolder)}/${pattern.replace(/^\.?\//, '')}`
}
