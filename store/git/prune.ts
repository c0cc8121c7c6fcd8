import { rm } from 'node:fs/promises'
import { join } from 'node:path'
import { entryAt, namesIn, removeTree } from './disk.ts'
import type { ObjectStore } from './object-store.ts'
import { keepSharedPacks, packsOf } from './shared-packs.ts'

/** A checkpoint in the making is under no ref yet, so whatever is younger than this stays. */
const GRACE_MINUTES = 60
const GC_SETTINGS = [
  'gc.writeCommitGraph=false',
  'repack.packKeptObjects=false',
  'repack.updateServerInfo=false',
  'repack.writeBitmaps=false',
]

/** Call only inside `exclusively`. */
export async function forgetPlan(store: ObjectStore): Promise<void> {
  await removeStaleLock(store)
  // Removing the loose refs as files also removes any lock that a crash left among them.
  await removeTree(join(store.path, store.refs))
  const packed = await store.git.lines(['for-each-ref', '--format=%(refname)', store.refs])
  await store.git.feed(
    ['update-ref', '-z', '--stdin'],
    packed.flatMap((ref) => [`delete ${ref}`, '']),
  )
  await removeTree(store.applies)
}

/** Call only inside `exclusively`. */
export async function pruneStore(store: ObjectStore): Promise<void> {
  if ((await store.git.text(['for-each-ref', '--count=1'])) === '') {
    // Without HEAD, what a crash leaves of the folder is not taken for a store.
    await rm(join(store.path, 'HEAD'))
    return removeTree(store.path)
  }
  const scratch = join(store.path, 'scratch')
  for (const name of await namesIn(scratch)) {
    if (await isPastGrace(join(scratch, name))) await removeTree(join(scratch, name))
  }
  await removeStaleLock(store)
  await keepSharedPacks(store)
  await store.git
    .with({ settings: GC_SETTINGS })
    .run(['gc', '--quiet', '--force', '--cruft', `--prune=${GRACE_MINUTES}.minutes.ago`])
}

/** Whether an earlier `pruneStore` spared objects for being young, and they no longer are. git keeps those apart. */
export async function hasExpiredObjects(store: ObjectStore): Promise<boolean> {
  const spared = (await namesIn(packsOf(store))).filter((name) => name.endsWith('.mtimes'))
  return (await Promise.all(spared.map((name) => isPastGrace(join(packsOf(store), name))))).includes(true)
}

async function isPastGrace(path: string): Promise<boolean> {
  const stats = await entryAt(path)
  return stats !== undefined && Date.now() - stats.mtimeMs > GRACE_MINUTES * 60_000
}

/** git takes this lock only to forget a plan and to prune, and they exclude each other. */
function removeStaleLock(store: ObjectStore): Promise<void> {
  return rm(join(store.path, 'packed-refs.lock'), { force: true })
}
