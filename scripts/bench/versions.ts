import { spawnSync } from 'node:child_process'

/** A program's own account of its version, or undefined if it is not on the PATH. */
export function versionOf(program: string): string | undefined {
  const { status, stdout } = spawnSync(program, ['--version'], { encoding: 'utf8' })
  return status === 0 ? /\d+(\.\d+)+/.exec(stdout)?.[0] : undefined
}
