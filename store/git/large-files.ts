import { join } from 'node:path'
import type { Revision } from '../../machines/model/files.ts'
import { entryAt } from './disk.ts'
import type { ObjectStore } from './object-store.ts'

/** Git LFS never takes a file of this size for a pointer. */
const POINTER_BYTES = 1024
const POINTER = /^[0-9a-f]+ blob (.*)\nversion https:\/\/git-lfs\.github\.com\/spec\/v1\n/gm

/** The paths whose content Git LFS holds for these revisions, and which no commit of the project has. */
export async function newLargeFiles(store: ObjectStore, revisions: Revision[]): Promise<string[]> {
  if (revisions.length === 0 || !(await entryAt(join(store.path, 'lfs', 'objects')))) return []
  const range = new Set(revisions.flatMap(({ commit, base }) => [commit, base, `^${base}^@`]))
  const filters = ['--filter=object:type=blob', `--filter=blob:limit=${POINTER_BYTES}`]
  const input = `${[...range].join('\n')}\n`
  const objects = await store.git.text(['rev-list', '--objects', ...filters, '--stdin'], { input })
  if (objects === '') return []
  const contents = await store.git.text(['cat-file', '--batch=%(objectname) %(objecttype) %(rest)'], {
    input: `${objects}\n`,
  })
  return [...new Set([...contents.matchAll(POINTER)].map(([, path = '']) => path))]
}
