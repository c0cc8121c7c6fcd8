/** What confined commands may do beyond their sandbox, and what they may not read. A path is absolute, or starts with `~`. */
export interface Confinement {
  /** The hosts that they may reach, such as `example.com`, `*.example.com` or `127.0.0.1:8080`. */
  network: string[]
  /** The files and folders that they may write. */
  write: string[]
  /** The files and folders that they may not read, besides the usual credentials. */
  hide: string[]
  /** The files and folders that they may read, though they would be hidden. */
  read: string[]
}

export const NOTHING_LISTED: Confinement = { network: [], write: [], hide: [], read: [] }

type Covers = (wide: string, narrow: string) => boolean

const coversPath: Covers = (wide, narrow) => narrow === wide || narrow.startsWith(wide.replace(/\/?$/, '/'))

export function splitHost(entry: string): { host: string; port: string | undefined } {
  const [, host = '', port] = /^(.*?)(?::(\d+))?$/.exec(entry) ?? []
  return { host, port }
}

const coversHost: Covers = (wide, narrow) => {
  const [outer, inner] = [splitHost(wide), splitHost(narrow)]
  const hasName = outer.host.startsWith('*.') ? inner.host.endsWith(outer.host.slice(1)) : inner.host === outer.host
  return hasName && (outer.port === undefined || outer.port === inner.port)
}

function common(one: string[], other: string[], covers: Covers): string[] {
  const covered = (entries: string[], by: string[]): string[] =>
    entries.filter((entry) => by.some((wide) => covers(wide, entry)))
  return [...new Set([...covered(one, other), ...covered(other, one)])]
}

/** Only what both allow. A child plan can add to its parent's confinement, and never loosen it. */
export function narrow(one: Confinement | undefined, other: Confinement | undefined): Confinement | undefined {
  if (!one || !other) return one ?? other
  return {
    network: common(one.network, other.network, coversHost),
    write: common(one.write, other.write, coversPath),
    hide: [...new Set([...one.hide, ...other.hide])],
    read: common(one.read, other.read, coversPath),
  }
}
