import { mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs'
import { dirname, join } from 'node:path'

/** Each file is one line, so two different changes to it always conflict. */
export type Files = Readonly<Record<string, string>>

/** Null deletes. */
export type Edits = Readonly<Record<string, string | null>>

/** Stands for any content with conflict markers. */
export const MARKED = '<<<<<<<'

export function edited(files: Files, edits: Edits) {
  return Object.fromEntries(Object.entries({ ...files, ...edits }).filter(([, text]) => text !== null)) as Files
}

export function merged(base: Files, ours: Files, theirs: Files) {
  const choose = (path: string) => {
    if (ours[path] === base[path]) return theirs[path]
    return theirs[path] === base[path] || theirs[path] === ours[path] ? ours[path] : MARKED
  }
  return edited({}, Object.fromEntries(Object.keys({ ...ours, ...theirs }).map((path) => [path, choose(path) ?? null])))
}

export const conflictsIn = (files: Files) => Object.keys(files).filter((path) => files[path] === MARKED)

export function readFiles(folder: string, prefix = ''): Files {
  const files = {}
  for (const entry of readdirSync(join(folder, prefix), { withFileTypes: true })) {
    const path = join(prefix, entry.name)
    if (path === '.git') continue
    if (entry.isDirectory()) Object.assign(files, readFiles(folder, path))
    else {
      const text = readFileSync(join(folder, path), 'utf8').trimEnd()
      Object.assign(files, { [path]: text.includes(MARKED) ? MARKED : text })
    }
  }
  return files
}

export function writeFiles(folder: string, edits: Edits) {
  for (const [name, text] of Object.entries(edits)) {
    const path = join(folder, name)
    mkdirSync(dirname(path), { recursive: true })
    if (text === null) rmSync(path, { force: true })
    else writeFileSync(path, `${text}\n`)
  }
}
