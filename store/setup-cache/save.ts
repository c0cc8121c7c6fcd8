import { constants } from 'node:fs'
import { copyFile, lstat, mkdir, readlink, rename, writeFile } from 'node:fs/promises'
import { dirname, join } from 'node:path'
import { hasCode, inBatches, removeTree } from '../git/disk.ts'
import { onDisk, toText } from '../git/paths.ts'
import { MANIFEST, type Manifest, type Site } from './entries.ts'
import type { GitSettings } from './git-settings.ts'
import { Mentions } from './mentions.ts'
import { type Survey, Uncacheable } from './survey.ts'

/** What a setup has left. */
export interface Installed {
  added: Survey
  settings: GitSettings
}

async function draftEntry(site: Site, { added, settings }: Installed, secrets: string[]): Promise<void> {
  const { planId, mark, root, draft } = site
  const mentions = new Mentions(site, secrets)
  mentions.in(Buffer.from(JSON.stringify(settings)), '.git/config')
  const manifest: Manifest = { planId, mark, folders: [], files: [], links: [], settings }
  for (const [path, stats] of added) {
    if (path.includes(planId)) throw new Uncacheable(`${toText(path)} is named for this plan`)
    const { mode, mtimeMs } = stats
    if (stats.isDirectory()) manifest.folders.push({ path, mode, mtimeMs })
    else if (stats.isFile()) manifest.files.push({ path, mode, mtimeMs, size: 0, ctimeMs: 0, mentions: [] })
    else {
      const target = await readlink(onDisk(root, path), 'buffer')
      mentions.in(target, toText(path))
      manifest.links.push({ path, target: target.toString('latin1') })
    }
  }
  await mkdir(draft, { mode: 0o700 })
  await inBatches([...manifest.files.entries()], async ([index, file]) => {
    site.signal.throwIfAborted()
    const copy = join(draft, String(index))
    await copyFile(onDisk(root, file.path), copy, constants.COPYFILE_FICLONE)
    const { size, ctimeMs } = await lstat(copy)
    Object.assign(file, { size, ctimeMs, mentions: await mentions.inFile(copy, size, toText(file.path)) })
  })
  await writeFile(join(draft, MANIFEST), JSON.stringify(manifest))
}

/** Makes the entry whole or not at all, and only if none of `secrets` is in it. Of two at once, the first stays. */
export async function saveEntry(entry: string, site: Site, installed: Installed, secrets: string[]): Promise<void> {
  try {
    await draftEntry(site, installed, secrets)
    await site.fault('setup-cache.drafted-entry')
    await mkdir(dirname(entry), { recursive: true, mode: 0o700 })
    await rename(site.draft, entry)
  } catch (error) {
    await removeTree(site.draft)
    if (!hasCode(error, 'ENOTEMPTY', 'EEXIST')) throw error
  }
}
