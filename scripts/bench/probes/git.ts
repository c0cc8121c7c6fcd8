import assert from 'node:assert/strict'
import { execFileSync } from 'node:child_process'
import { randomUUID } from 'node:crypto'
import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { timeMs, typicalMs } from './timing.ts'

export interface RepositoryJob {
  project: string
  /** The one tracked file that is edited. */
  file: string
}

/** Gives the file content that git has never seen. */
export function edit(folder: string, file: string): string {
  const content = `${randomUUID()}\n`
  writeFileSync(join(folder, file), content)
  return content
}

export function gitStatus({ project, file }: RepositoryJob): Promise<number> {
  return typicalMs(() => {
    edit(project, file)
    return timeMs(() => {
      assert.equal(execFileSync('git', ['status', '--porcelain'], { cwd: project, encoding: 'utf8' }), ` M ${file}\n`)
    })
  })
}

export async function simpleGitCommit({ project, file }: RepositoryJob): Promise<number> {
  const { simpleGit } = await import('simple-git')
  const git = simpleGit(project)
  return typicalMs(() => {
    edit(project, file)
    return timeMs(async () => {
      await git.add('.')
      assert.equal((await git.commit('Edit one file')).summary.changes, 1)
    })
  })
}
