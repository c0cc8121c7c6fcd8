import { join } from 'node:path'
import { isDeepStrictEqual } from 'node:util'
import type { Git } from '../git/git.ts'
import { toText } from '../git/paths.ts'

/** Each key of a sandbox's `.git/config`, with its values. Husky and its kind set one as they are installed. */
export type GitSettings = Record<string, string[]>

const NO_SUCH_KEY = 5

function configOf(root: string): string[] {
  return ['config', '--file', join(root, '.git', 'config')]
}

export async function readSettings(git: Git, root: string): Promise<GitSettings> {
  const settings: GitSettings = {}
  for (const field of await git.fields([...configOf(root), '--list', '-z'])) {
    const [key = '', ...lines] = toText(field).split('\n')
    settings[key] = [...(settings[key] ?? []), lines.length === 0 ? 'true' : lines.join('\n')]
  }
  return settings
}

/** A key that is gone has no values. */
export function changedSettings(before: GitSettings, after: GitSettings): GitSettings {
  const keys = Object.keys({ ...before, ...after }).filter((key) => !isDeepStrictEqual(before[key], after[key]))
  return Object.fromEntries(keys.map((key) => [key, after[key] ?? []]))
}

export async function writeSettings(git: Git, root: string, settings: GitSettings): Promise<void> {
  for (const [key, values] of Object.entries(settings)) {
    await git.run([...configOf(root), '--unset-all', '--', key], { allow: [NO_SUCH_KEY] })
    for (const value of values) await git.run([...configOf(root), '--add', '--', key, value])
  }
}
