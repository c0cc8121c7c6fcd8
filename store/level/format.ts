import { existsSync, readFileSync, renameSync, writeFileSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { PlanchartError } from '../../machines/model/errors.ts'
import { FORMAT } from '../format.ts'
import { syncFolder } from './folders.ts'

/**
 * Gives the journal's format, or 0 if it has yet to be made. The version is a file beside the database and not a value in it,
 * because merely opening a LevelDB rewrites it.
 */
export function checkFormat(journal: string): number {
  const file = join(journal, 'FORMAT')
  if (!existsSync(file)) return 0
  const version = Number(/^planchart journal (\d+)\n/.exec(readFileSync(file, 'utf8'))?.[1])
  if (version >= 1 && version <= FORMAT) return version
  if (version > FORMAT) {
    throw new PlanchartError(
      'STORE_TOO_NEW',
      `The store in ${dirname(journal)} has format ${version}, and this release reads format ${FORMAT}. ` +
        'Nothing was changed. Upgrade Planchart, or use another data folder.',
    )
  }
  throw new PlanchartError('STORE_DAMAGED', `${file} names no format that Planchart has had. Restore it from a backup.`)
}

export function writeFormat(journal: string): void {
  const draft = join(journal, 'FORMAT.new')
  writeFileSync(draft, `planchart journal ${FORMAT}\n`, { flush: true })
  renameSync(draft, join(journal, 'FORMAT'))
  // A new folder outlasts a power cut only once its parent is on disk as well.
  for (const folder of [journal, dirname(journal)]) syncFolder(folder)
}
