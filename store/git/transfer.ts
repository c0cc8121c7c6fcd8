import { readFile } from 'node:fs/promises'
import { join } from 'node:path'
import { PlanchartError } from '../../machines/model/errors.ts'
import type { Revision } from '../../machines/model/files.ts'
import { objectFormatOf } from './loose.ts'
import type { ObjectStore } from './object-store.ts'

/** An archive is this one line, naming the commits to keep and those whose parents are left out, then a git pack. */
const HEADER = /^planchart-pack-1 keep((?: [0-9a-f]{40,64})*) shallow((?: [0-9a-f]{40,64})*)$/

/** Writes a pack of what `range` selects, as arguments of `git rev-list`, into `folder`, and returns its path. */
export async function writePack(store: ObjectStore, range: string[], folder: string): Promise<string> {
  const input = `${range.join('\n')}\n`
  const name = await store.git
    .with({ settings: ['pack.packSizeLimit=0'] })
    .text(['pack-objects', '--quiet', '--revs', '--delta-base-offset', join(folder, 'pack')], { input })
  return join(folder, `pack-${name}.pack`)
}

/** Holds every file of each revision, but not the project's history behind them. */
export async function packRevisions(store: ObjectStore, revisions: Revision[]): Promise<Buffer> {
  const commits = [...new Set(revisions.flatMap(({ commit, base }) => [commit, base]))]
  const shallow = [...new Set([...revisions.map(({ base }) => base), ...(await store.shallowCommits())])]
  const header = `${['planchart-pack-1', 'keep', ...commits, 'shallow', ...shallow].join(' ')}\n`
  if (commits.length === 0) return Buffer.from(header)
  return store.withScratch(async (scratch) => {
    const pack = await writePack(store, [...shallow.map((commit) => `--shallow ${commit}`), ...commits], scratch)
    return Buffer.concat([Buffer.from(header), await readFile(pack)])
  })
}

/** Gives the commits that it has kept. */
export async function unpackRevisions(store: ObjectStore, archive: Buffer): Promise<string[]> {
  const packStart = archive.indexOf('\n') + 1
  const header = HEADER.exec(archive.toString('latin1', 0, packStart).trimEnd())
  if (!header) throw damaged('they do not begin as an export does')
  const [commits = [], shallow = []] = header.slice(1).map((list) => list.split(' ').slice(1))
  if (commits.length === 0) return []
  if (packStart === archive.length) throw damaged('they are cut short')
  await store.exclusively(async () => {
    await store.create(objectFormatOf(String(commits[0])))
    const input = archive.subarray(packStart)
    const { exitCode, stderr } = await store.git.run(['index-pack', '--stdin'], { input, allow: [128] })
    if (exitCode !== 0) throw damaged(stderr.trim())
    const cutOff: string[] = []
    for (const commit of shallow) {
      if ((await store.has(commit)) && !(await store.git.holds(['rev-list', '--quiet', commit]))) cutOff.push(commit)
    }
    await store.markShallow(cutOff)
    await store.keep(commits)
  })
  return commits
}

function damaged(reason: string): PlanchartError {
  return new PlanchartError('INVALID_INPUT', `The exported checkpoints cannot be read: ${reason}. Export them again.`)
}
