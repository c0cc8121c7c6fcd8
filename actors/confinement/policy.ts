import { existsSync, mkdirSync, realpathSync } from 'node:fs'
import { homedir } from 'node:os'
import { join, resolve } from 'node:path'
import type { Confinement } from '../../machines/model/confinement.ts'
import { WorkError } from '../../machines/model/errors.ts'
import type { Env } from '../../store/git/environment.ts'
import { isWithin } from '../../store/git/sandbox/repoint.ts'
import { agentNeeds, needsOf } from './needs.ts'

/** The sandbox runtime's settings, as far as they are used. */
export interface Policy {
  network: { allowedDomains: string[]; deniedDomains: string[]; allowLocalBinding: boolean }
  filesystem: { denyRead: string[]; allowRead: string[]; allowWrite: string[]; denyWrite: string[] }
}

/** The places that Planchart itself grants and withholds. */
export interface Places {
  write: string[]
  /** Readable, though inside a hidden or a writable folder. */
  readOnly: string[]
  hide: string[]
}

const CREDENTIALS = [
  '.aws',
  '.azure',
  '.cargo/credentials.toml',
  '.docker',
  '.gem/credentials',
  '.git-credentials',
  '.gnupg',
  '.kube',
  '.local/share/keyrings',
  '.netrc',
  '.npmrc',
  '.password-store',
  '.pgpass',
  '.pypirc',
  '.ssh',
  '.terraform.d/credentials.tfrc.json',
  '.vault-token',
  'Library/Keychains',
]
const CONFIGURED_CREDENTIALS = ['gcloud', 'gh', 'git/credentials', 'glab-cli', 'op']

/** The sandbox runtime would let every command write here, and so pass files from one plan to another. */
const SHARED_FOLDER = '/tmp/claude'

/** The sandbox runtime takes such a path for a pattern, and would then hide nothing. */
export function checkLiteral(path: string): void {
  if (!/[*?[\]]/.test(path)) return
  throw new WorkError('preflight', `Commands cannot be confined, because ${path} has one of * ? [ ] in it`, {
    hint: 'Give that folder another name, or do without `confine`.',
  })
}

/** The real paths of those that exist. A link is not followed where a command could have made it. */
function located(paths: string[], writable: string[]): string[] {
  const isExposed = (path: string): boolean => writable.some((folder) => folder !== path && isWithin(folder, path))
  const found = paths.filter(existsSync).map((path) => (isExposed(path) ? path : realpathSync(path)))
  found.forEach(checkLiteral)
  return [...new Set(found)]
}

/** `env` is the plan's, and says where the user's folders are. What is to be written is made, if it is missing. */
export function policyFor(program: string, rules: Confinement, places: Places, env: Env): Policy {
  const home = env.HOME || homedir()
  const expand = (paths: string[]): string[] => paths.map((path) => resolve(path.replace(/^~/, () => home)))
  const agents = agentNeeds(env, home)
  const needs = needsOf(program, agents)

  const write = [...places.write, ...expand(rules.write), ...needs.folders]
  for (const path of write) if (!existsSync(path)) mkdirSync(path, { recursive: true, mode: 0o700 })
  const read = [...places.readOnly, ...expand(rules.read), ...needs.settings]
  const usual = [
    ...[home, homedir()].flatMap((folder) => CREDENTIALS.map((name) => join(folder, name))),
    ...CONFIGURED_CREDENTIALS.map((name) => join(env.XDG_CONFIG_HOME || join(home, '.config'), name)),
    ...[...agents.values()].flatMap(({ folders, settings }) => [...folders, ...settings]),
  ].filter((path) => ![...write, ...read].includes(path))
  const topmost = usual.filter((path) => !usual.some((folder) => folder !== path && isWithin(folder, path)))

  return {
    // On Linux a command has a loopback of its own. On macOS it could not otherwise listen at all.
    network: { allowedDomains: [...rules.network, ...needs.hosts], deniedDomains: [], allowLocalBinding: true },
    filesystem: {
      allowWrite: located(write, write),
      denyWrite: located([...places.readOnly, ...needs.settings, SHARED_FOLDER], write),
      allowRead: located(read, write),
      denyRead: located([...topmost, ...places.hide, ...expand(rules.hide)], write),
    },
  }
}
