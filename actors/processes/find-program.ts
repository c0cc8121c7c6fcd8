import { accessSync, constants, statSync } from 'node:fs'
import { delimiter, isAbsolute, join } from 'node:path'

/** Where programs are looked for when an environment has no PATH. */
const DEFAULT_PATH = '/usr/bin:/bin'

/**
 * The file that a command of this name would run. Relative paths find nothing, in the name or on the PATH:
 * they would be read from this process's folder, and the command runs in another.
 */
export function findProgram(name: string, env: Record<string, string | undefined>): string | undefined {
  const folders = (env.PATH ?? DEFAULT_PATH).split(delimiter)
  const candidates = name.includes('/') ? [name] : folders.map((folder) => join(folder, name))
  return candidates.find((path) => isAbsolute(path) && isProgram(path))
}

function isProgram(path: string): boolean {
  try {
    accessSync(path, constants.X_OK)
    return statSync(path).isFile()
  } catch {
    return false
  }
}
