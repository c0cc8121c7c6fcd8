/**
 * A path as git prints it: relative to the root, one character for each byte.
 * File names need not be UTF-8, and in this form they go back to git and to the disk unchanged.
 */
export type RawPath = string

const NAMED_PATHS = 10

export function toRaw(path: string): RawPath {
  return Buffer.from(path).toString('latin1')
}

export function toText(path: RawPath): string {
  return Buffer.from(path, 'latin1').toString()
}

export function onDisk(root: string, path: RawPath): Buffer {
  return Buffer.from(`${toRaw(root)}/${path}`, 'latin1')
}

/** The folders above a path, outermost first: `a/b/c` gives `a` and `a/b`. */
export function parentsOf(path: RawPath): RawPath[] {
  return [...path.matchAll(/\/(?!$)/g)].map((slash) => path.slice(0, slash.index))
}

/** The member of `roots` that is this path or a folder above it. Git ends a folder's name with a slash; roots do not. */
export function rootOf(path: RawPath, roots: ReadonlySet<RawPath>): RawPath | undefined {
  return [...parentsOf(path), path.replace(/\/$/, '')].find((candidate) => roots.has(candidate))
}

/** Paths for a message. */
export function listPaths(paths: RawPath[]): string {
  const named = paths.slice(0, NAMED_PATHS).map(toText).join(', ')
  return paths.length > NAMED_PATHS ? `${named} and ${paths.length - NAMED_PATHS} more` : named
}

/** An ignore pattern that matches this path and no other. A pattern cannot hold a line break, so `?` stands in. */
export function literalPattern(path: string): string {
  return `/${path.replace(/[\\*?[ ]/g, '\\$&').replace(/[\r\n]/g, '?')}`
}
