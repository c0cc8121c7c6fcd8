import { readFile } from 'node:fs/promises'
import { createRequire } from 'node:module'

/** A file that the page's build wrote. It is found through the package, because the CLI bundles this module. */
export function readBuilt(name: string): Promise<Buffer> {
  return readFile(createRequire(import.meta.url).resolve(`#visualizer/${name}`))
}
