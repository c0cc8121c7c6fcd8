import { dirname, join, resolve } from 'node:path'
import { borrowObjects } from '../borrow.ts'
import { entryAt, unlessMissing } from '../disk.ts'
import { appendFile, copyFile, cp, mkdir, readFile, rm, writeFile } from '../in-place.ts'
import { noteMergeRules } from '../merge-rules.ts'
import type { ObjectStore } from '../object-store.ts'
import { isPartialClone } from '../partial.ts'
import { onDisk, parentsOf } from '../paths.ts'
import type { ProjectRepo } from '../project.ts'
import { addSettings, readSettings, type Setting } from './settings.ts'

// The mirror is a folder of what a sandbox's `.git` has from the project: refs, remotes and sparse patterns. It lies
// beside the files, and is laid over the `.git` whenever that is reset.

interface Ref {
  name: string
  id: string
  type: string
  /** The commit that it names, through a tag if need be. */
  commit: string
  /** Set for a symbolic ref, such as `origin/HEAD`. */
  target: string
}

const REMOTES = [
  'remote\\..*\\.(url|fetch|tagopt|promisor|partialclonefilter)',
  'branch\\..*\\.(remote|merge)',
  'url\\..*\\.insteadof',
]
const SPARSE = ['core\\.sparsecheckout(cone)?']
/** No repository can be at this path, and git's refusal shows it. */
const NO_PUSH = '/dev/null/a-sandbox-does-not-push'
const REF_FORMAT = '%(refname) %(objectname) %(objecttype) %(*objectname) %(*objecttype) %(symref)'

export async function isSparse(repo: ProjectRepo): Promise<boolean> {
  return (await readSettings(repo, ['core\\.sparsecheckout'])).at(-1)?.[1] === 'true'
}

/** Makes the mirror for a new `.git`. `tree` is any tree that the store keeps. */
export async function createMirror(
  store: ObjectStore,
  repo: ProjectRepo,
  { gitDir, mirror, tree }: { gitDir: string; mirror: string; tree: string },
): Promise<{ branch: string; warnings: string[] }> {
  for (const folder of ['info', 'objects/info', 'objects/pack']) await mkdir(join(mirror, folder), { recursive: true })
  const settings = await readSettings(repo, [...REMOTES, ...SPARSE])
  await copyFile(join(gitDir, 'config'), join(mirror, 'config'))
  await addSettings(
    mirror,
    settings.flatMap((setting) => forReading(setting, repo.git.cwd)),
  )
  const patterns = join('info', 'sparse-checkout')
  if (await isSparse(repo)) await unlessMissing(copyFile(join(repo.gitDir, patterns), join(mirror, patterns)))

  const { refs, warnings } = await listRefs(repo)
  if (await isPartialClone(repo)) await readHistoryInProject(repo, gitDir, mirror)
  else await keepHistory(store, repo, refs, { mirror, tree })
  await writeRefs(mirror, refs)
  const taken = new Set(refs.flatMap(({ name }) => [name, ...parentsOf(name)]))
  let branch = 'sandbox'
  for (let count = 2; taken.has(`refs/heads/${branch}`); count++) branch = `sandbox-${count}`
  return { branch, warnings }
}

/** `isNew`: the `.git` has just been made, and gets the settings too. Otherwise only what it lacks is added. */
export async function layMirror(mirror: string, gitDir: string, isNew: boolean): Promise<void> {
  const shallow = await unlessMissing(readFile(join(mirror, 'shallow')))
  await unlessMissing(cp(mirror, gitDir, { recursive: true, force: isNew }))
  // The mirror's word on where history ends replaces the store's, and git takes even an empty file for a cut.
  if (shallow) await (shallow.length > 0 ? writeFile(join(gitDir, 'shallow'), shallow) : rm(join(gitDir, 'shallow')))
}

/** A remote can be fetched from and not pushed to, and no password or token in its address is copied. */
function forReading([key, value]: Setting, root: string): Setting[] {
  if (key.startsWith('url.')) return withoutCredentials(key) === key ? [[key, withoutCredentials(value)]] : []
  if (!/^remote\..*\.url$/.test(key)) return [[key, value]]
  const url = /^[^/]*:|^~/.test(value) ? withoutCredentials(value) : resolve(root, value)
  return [
    [key, url],
    [key.replace(/url$/, 'pushurl'), NO_PUSH],
  ]
}

/** Over HTTP a token often stands in the place of the user's name. SSH needs that name. */
function withoutCredentials(url: string): string {
  return url.replace(/(https?:\/\/)[^/]*@/i, '$1').replace(/(:\/\/[^/:@]*):[^/]*@/, '$1@')
}

async function listRefs({ git }: ProjectRepo): Promise<{ refs: Ref[]; warnings: string[] }> {
  const kinds = ['heads', 'tags', 'remotes', 'notes'].map((kind) => `refs/${kind}`)
  const { exitCode, stdout, stderr } = await git.run(['for-each-ref', `--format=${REF_FORMAT}`, ...kinds], {
    allow: [128],
  })
  const refs = stdout
    .toString('latin1')
    .split('\n')
    .flatMap((line): Ref[] => {
      const [name = '', id = '', type = '', tagged, taggedType, target = ''] = line.split(' ')
      return (taggedType || type) === 'commit' ? [{ name, id, type, commit: tagged || id, target }] : []
    })
  const warning = `The sandbox lacks branches or tags of the project, because git could not list them: ${stderr.trim()}`
  return { refs, warnings: exitCode === 0 ? [] : [warning] }
}

/** One commit whose parents are all the tips keeps them in the store, where a ref for each would be slow. */
async function keepHistory(
  store: ObjectStore,
  repo: ProjectRepo,
  refs: Ref[],
  { mirror, tree }: { mirror: string; tree: string },
): Promise<void> {
  if (refs.length === 0) return
  const tips = refs.map(({ commit }) => commit)
  const tags = refs.filter(({ type }) => type === 'tag').map(({ id }) => `${id}\n`)
  await store.exclusively(async () => {
    await borrowObjects(store, repo, null)
    await noteMergeRules(store, repo)
    await store.keep([await store.commit(tree, tips, "The project's branches and tags", 0)])
    if (tags.length === 0) return
    await store.git.run(['pack-objects', '--quiet', join(mirror, 'objects', 'pack', 'pack')], { input: tags.join('') })
  })
}

/** The store cuts a partial clone's history off, so steps read it from the project, and fetch old files as it does. */
async function readHistoryInProject({ commonDir }: ProjectRepo, gitDir: string, mirror: string): Promise<void> {
  const alternates = join('objects', 'info', 'alternates')
  await copyFile(join(gitDir, alternates), join(mirror, alternates))
  await appendFile(join(mirror, alternates), `${join(commonDir, 'objects')}\n`)
  const shallow = join(commonDir, 'shallow')
  await writeFile(join(mirror, 'shallow'), (await entryAt(shallow)) ? await readFile(shallow) : '')
}

async function writeRefs(mirror: string, refs: Ref[]): Promise<void> {
  const packed = refs.filter(({ target }) => !target).map(({ id, name }) => `${id} ${name}\n`)
  await writeFile(join(mirror, 'packed-refs'), packed.join(''), 'latin1')
  for (const { name, target } of refs.filter((ref) => ref.target)) {
    await mkdir(onDisk(mirror, dirname(name)), { recursive: true })
    await writeFile(onDisk(mirror, name), `ref: ${target}\n`, 'latin1')
  }
}
