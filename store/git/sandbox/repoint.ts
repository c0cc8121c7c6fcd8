import { existsSync } from 'node:fs'
import { readFile } from 'node:fs/promises'
import { join } from 'node:path'
import { namesIn } from '../disk.ts'

/** The files by which Python finds a package that was installed with `-e`. */
export const EDITABLE_INSTALL = /\.pth$|\.egg-link$|^_+editable.*\.py$/

export function isWithin(folder: string, path: string): boolean {
  return path === folder || path.startsWith(`${folder}/`)
}

/** Replaces each mention of the folder `from` in a text, except those of a folder in `kept`. */
export function repoint(text: string, from: string, to: string, kept: string[] = []): string {
  if (!text.includes(from)) return text
  const escaped = from.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&')
  // Not as the end of a longer path, though it may follow a flag such as `-I`; and not as the start of a longer name.
  const mention = new RegExp(`(?<=^|[^\\w.~-]|(?:^|\\s)-[A-Za-z])${escaped}(?=(/[\\w.-]*)|[\\s:;,'"\`)\\]}]|$)`, 'g')
  return text.replace(mention, (found: string, next: string | undefined, at: number) => {
    if (kept.some((folder) => text.startsWith(folder, at) && !/[\w.-]/.test(text.charAt(at + folder.length))))
      return found
    // A project at `/app` is also spelled by many a URL's path.
    const isShort = from.lastIndexOf('/') === 0
    return isShort && next && !existsSync(from + next) ? found : to
  })
}

/** The file in one of these `site-packages` folders that makes Python import from `root`. */
export async function findEditableInstall(sites: string[], root: string): Promise<string | undefined> {
  for (const site of sites) {
    for (const name of (await namesIn(site)).filter((each) => EDITABLE_INSTALL.test(each))) {
      const text = await readFile(join(site, name), 'utf8').catch(() => '')
      if (repoint(text, root, '') !== text) return join(site, name)
    }
  }
  return undefined
}
