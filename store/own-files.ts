import { createRequire } from 'node:module'
import { PlanchartError } from '../machines/model/errors.ts'

/** The path of a file among the package's `imports`, such as a thread's script. A host's bundle has none of them. */
export function ownFile(name: `#${string}`): string {
  try {
    return createRequire(import.meta.url).resolve(name)
  } catch (cause) {
    const advice = 'If this program is bundled, keep `planchart` external and install it beside the bundle.'
    throw new PlanchartError('IO_ERROR', `Planchart cannot find its own files. ${advice} If not, reinstall it.`, {
      cause,
    })
  }
}
