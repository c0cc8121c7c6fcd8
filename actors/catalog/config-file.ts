import { existsSync } from 'node:fs'
import { dirname, join, resolve } from 'node:path'

export const CONFIG_NAME = '.planchart.yaml'

function configIn(folder: string): string | undefined {
  return [CONFIG_NAME, '.planchart.yml'].map((name) => resolve(folder, name)).find((file) => existsSync(file))
}

/** Outside a repository, a file in some folder above would make a project of all that lies there. */
export function findConfig(folder: string | undefined): string | undefined {
  if (folder !== undefined) return configIn(folder)
  let nearest: string | undefined
  for (let each = process.cwd(); each !== dirname(each); each = dirname(each)) {
    nearest ??= configIn(each)
    if (existsSync(join(each, '.git'))) return nearest
  }
  return configIn('.')
}
