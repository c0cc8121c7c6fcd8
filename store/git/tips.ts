import { mkdir, rm } from 'node:fs/promises'
import { join } from 'node:path'
import { linesOf, namesIn, replaceFile } from './disk.ts'
import type { ObjectStore } from './object-store.ts'
import type { ProjectRepo } from './project.ts'
import { keepPack, packInto } from './shared-packs.ts'

// A sandbox reads the project's branches and tags from the store, where no ref holds them. So each plan has a list
// of what they pointed at. Refs would do too, but a project may have thousands. Call these only inside `exclusively`.

function folderOf(store: ObjectStore): string {
  return join(store.path, 'tips')
}

/** Adds what the project's refs point at now to this plan's list. */
export async function noteTips(store: ObjectStore, repo: ProjectRepo): Promise<void> {
  const file = join(folderOf(store), store.planId)
  const known = await linesOf(file)
  const tips = new Set([
    ...known,
    ...(await repo.git.lines(['for-each-ref', '--format=%(objectname)'], { allow: [128] })),
  ])
  if (tips.size === known.length) return
  await mkdir(folderOf(store), { recursive: true })
  await replaceFile(file, `${[...tips].join('\n')}\n`)
}

/** The ids of the plans that have a list. */
export function plansWithTips(store: ObjectStore): Promise<string[]> {
  return namesIn(folderOf(store))
}

export function forgetTips(store: ObjectStore): Promise<void> {
  return rm(join(folderOf(store), store.planId), { force: true })
}

/** Puts what the lists reach, and no kept pack holds, in a pack that git is told to keep. */
export async function keepTips(store: ObjectStore): Promise<void> {
  const tips = new Set<string>()
  for (const name of await plansWithTips(store)) {
    for (const tip of await linesOf(join(folderOf(store), name))) tips.add(tip)
  }
  if (tips.size === 0) return
  const found = await store.git.lines(['cat-file', '--batch-check=%(objectname)'], {
    input: `${[...tips].join('\n')}\n`,
  })
  const present = found.filter((line) => tips.has(line))
  if (present.length === 0) return
  // A partial clone's refs reach files that it has never fetched.
  const pack = await packInto(store, ['--revs', '--honor-pack-keep', '--missing=allow-any'], `${present.join('\n')}\n`)
  if (pack) await keepPack(store, pack)
}
