import { execFileSync } from 'node:child_process'
import { mkdirSync, writeFileSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import type { Lab } from './lab.ts'

const FILES_PER_FOLDER = 100
/** git reads a file again for as long as it is no older than the index, which it may judge in whole seconds. */
const SETTLE_MS = 1100

export const pathOf = (index: number): string => `folder-${Math.floor(index / FILES_PER_FOLDER)}/file-${index}.txt`

export const settle = (): Promise<void> => sleep(SETTLE_MS)

/** Commits that each change one file, in the language of `git fast-import`. */
function history(commits: number): string {
  const data = (text: string): string => `data ${text.length}\n${text}\n`
  const commit = (_: unknown, index: number): string =>
    `commit refs/heads/main\ncommitter Benchmark <benchmark@example.com> ${1e9 + index} +0000\n${data(`Change ${index}`)}` +
    `M 644 inline history.txt\n${data(String(index))}`
  return Array.from({ length: commits }, commit).join('')
}

/** A clean repository whose objects are in packs, which is how a clone has them. Its last commit adds the files. */
export async function makeRepository(lab: Lab, files: number, commits = 1): Promise<string> {
  const project = lab.folder()
  for (let index = 0; index < files; index++) {
    const path = join(project, pathOf(index))
    if (index % FILES_PER_FOLDER === 0) mkdirSync(dirname(path))
    writeFileSync(path, `This is file ${index}.\n`.repeat(20))
  }
  const git = (...args: string[]): Promise<string> => lab.exec(['git', ...args], project)
  await git('init', '-q', '-b', 'main')
  await git('config', 'user.name', 'Benchmark')
  await git('config', 'user.email', 'benchmark@example.com')
  await git('config', 'gc.auto', '0')
  execFileSync('git', ['fast-import', '--quiet'], { cwd: project, env: lab.env, input: history(commits - 1) })
  await settle()
  // Over this threshold git writes straight into one pack.
  await git('-c', 'core.bigFileThreshold=1', 'add', '.')
  await git('commit', '-qm', 'Add the files')
  return project
}
