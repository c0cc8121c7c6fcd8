import { readFile } from 'node:fs/promises'
import { createRequire } from 'node:module'
import { PlanchartError } from '../../index.ts'

/** A file that the page's build wrote. It is found through the package, because the CLI bundles this module. */
export async function readBuilt(name: string): Promise<Buffer> {
  try {
    return await readFile(createRequire(import.meta.url).resolve(`#visualizer/${name}`))
  } catch (cause) {
    const advice = 'If this program is bundled, keep `planchart` external. If not, reinstall it.'
    throw new PlanchartError('IO_ERROR', `The page's file ${name} cannot be read. ${advice}`, { cause })
  }
}
