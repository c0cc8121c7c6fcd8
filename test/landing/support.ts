import { chmodSync } from 'node:fs'
import { join } from 'node:path'
import type { World } from '../support/world.ts'

export const named = (commands: Record<string, string>) =>
  Object.entries(commands).map(([name, run]) => ({ name, run, shell: 'sh' as const }))

export function hook(world: World, name: string, script: string, folder = '.git/hooks') {
  chmodSync(world.write(join(folder, name), `#!/bin/sh\n${script}\n`), 0o755)
}

/** Gives the project an `origin` that has its branch, and a way to run git there. */
export function addOrigin(world: World) {
  const path = join(world.root, 'origin.git')
  world.git('clone', '-q', '--bare', '.', path)
  world.git('remote', 'add', 'origin', path)
  world.git('fetch', '-q')
  return Object.assign((...args: string[]) => world.git('--git-dir', path, ...args), { path })
}

/** Each commit since `from`, oldest first, as its subject and its files. */
export function commitsOf(git: (...args: string[]) => string, range: string) {
  const log = git('log', '--reverse', '--format=%x00%s:', '--name-only', range)
  return log
    .split('\0')
    .slice(1)
    .map((commit) => commit.trim().replaceAll(/\s+/g, ' '))
}
