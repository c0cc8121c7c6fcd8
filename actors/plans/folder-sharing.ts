import { randomUUID } from 'node:crypto'
import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs'
import { dirname, join } from 'node:path'
import type { Services } from '../services.ts'

// Files whose plan the store does not have may be those of another store that uses the same data folder.
// So a store notes each plan that it removes, and each that it is about to import, and `gc` takes only their files.
// The embedded store needs no such note while the folder is its alone.

const COLLECTION = 'files'

function guestNote(dataDir: string): string {
  return join(dataDir, 'run', 'other-stores')
}

function isEmbedded({ store, dataDir }: Services): boolean {
  return store.folder === dataDir
}

const announced = new WeakSet<Services>()

/** Lets the embedded store know that another has files in its folder. Until there is a folder, it has none. */
export function announceStore(services: Services): void {
  if (isEmbedded(services) || announced.has(services) || !existsSync(services.dataDir)) return
  try {
    mkdirSync(dirname(guestNote(services.dataDir)), { recursive: true, mode: 0o700 })
    writeFileSync(guestNote(services.dataDir), '')
    announced.add(services)
  } catch {
    // A folder that takes no note takes no plan's files either, and the plan may need none.
  }
}

function hasFolderToItself(services: Services): boolean {
  return isEmbedded(services) && !existsSync(guestNote(services.dataDir))
}

/** An import gives one plan to two stores. This file and the importer's note hold the same token. */
function arrivalNote(dataDir: string, planId: string): string {
  return join(dataDir, 'run', 'imported', planId)
}

/** Says that the files under this id are this store's to clear, once it no longer has the plan. */
export async function noteRemoval(services: Services, id: string): Promise<void> {
  if (!hasFolderToItself(services)) await services.store.putDocument(COLLECTION, id, true, null)
}

/** Makes the files under this id this store's, whichever had the plan before. */
export async function noteArrival(services: Services, planId: string): Promise<void> {
  if (hasFolderToItself(services)) return
  const [note, token] = [arrivalNote(services.dataDir, planId), randomUUID()]
  await services.store.putDocument(COLLECTION, planId, token)
  mkdirSync(dirname(note), { recursive: true, mode: 0o700 })
  announceStore(services)
  writeFileSync(note, token, { flush: true })
}

/** Whether another store has imported the plan into this data folder since this one had it. */
export async function hasMovedOn({ store, dataDir }: Services, planId: string): Promise<boolean> {
  const note = arrivalNote(dataDir, planId)
  return existsSync(note) && readFileSync(note, 'utf8') !== (await store.getDocument(COLLECTION, planId))?.value
}

/** Whether the files under the id of a plan that this store does not have are its own. */
export async function ownsFiles(services: Services, id: string): Promise<boolean> {
  if (hasFolderToItself(services)) return true
  return (await services.store.getDocument(COLLECTION, id)) !== undefined && !(await hasMovedOn(services, id))
}
