import { join } from 'node:path'
import { WorkError } from '../../machines/model/errors.ts'
import { namesIn } from './disk.ts'
import type { ObjectStore } from './object-store.ts'
import type { ProjectRepo } from './project.ts'

/** Whether the repository leaves objects on its remote until they are needed. */
export async function isPartialClone({ commonDir }: ProjectRepo): Promise<boolean> {
  return (await namesIn(join(commonDir, 'objects', 'pack'))).some((name) => name.endsWith('.promisor'))
}

/** A checkpoint must be whole to be merged, exported and kept, so what these trees lack is fetched into the store. */
export async function fetchMissing(store: ObjectStore, repo: ProjectRepo, trees: string[]): Promise<void> {
  if (!(await isPartialClone(repo))) return
  const listed = await store.git.lines(['rev-list', '--objects', '--quiet', '--missing=print', ...trees])
  const missing = listed.filter((line) => line.startsWith('?')).map((line) => line.slice(1))
  if (missing.length === 0) return
  const remote = await promisorOf(repo)
  const flags = ['--no-tags', '--no-write-fetch-head', '--recurse-submodules=no', '--stdin']
  await store
    .redirect(repo.git)
    .with({ settings: ['fetch.negotiationAlgorithm=noop', 'fetch.writeCommitGraph=false'] })
    .run(['fetch', ...flags, remote], { input: `${missing.join('\n')}\n` })
    .catch((cause: Error) => {
      const what = `The project is a partial clone, and the files that it lacks could not be fetched from ${remote}.`
      const hint = `Check that \`git fetch ${remote}\` works in the project, then retry.`
      throw new WorkError('resource', `${what} ${cause.message}`, { cause, hint })
    })
}

async function promisorOf({ git }: ProjectRepo): Promise<string> {
  const pattern = '^(remote\\..*\\.promisor|extensions\\.partialclone)$'
  const [line = ''] = await git.lines(['config', '--get-regexp', pattern], { allow: [1] })
  const [, named, legacy] = /^remote\.(.*)\.promisor|^extensions\.partialclone (.*)/.exec(line) ?? []
  return named ?? legacy ?? 'origin'
}
