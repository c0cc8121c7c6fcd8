import { join } from 'node:path'
import { PlanchartError, WorkError } from '../../machines/model/errors.ts'
import { withMutex } from '../../store/git/mutex.ts'
import { masked } from '../../store/secrets.ts'
import type { Services } from '../services.ts'

/** What git or the disk refuses would fail a plan's work. Here there is no plan to fail, so it refuses the call. */
export async function asCall<Value>(what: string, work: () => Promise<Value>): Promise<Value> {
  try {
    return await work()
  } catch (cause) {
    if (!(cause instanceof WorkError || (cause instanceof Error && 'syscall' in cause))) throw cause
    const message = cause.message.startsWith('Could not') ? cause.message : `Could not ${what}: ${cause.message}`
    throw new PlanchartError('IO_ERROR', masked(message), { cause })
  }
}

/**
 * `gc`, `export` and `import` take turns, or `gc` would remove a plan that is on its way out, and take the files of
 * one on its way in for strays. Running plans never wait for this.
 */
export function exclusively<Value>({ dataDir }: Services, what: string, work: () => Promise<Value>): Promise<Value> {
  return asCall(what, () => withMutex(join(dataDir, 'run', 'upkeep.lock'), work))
}
