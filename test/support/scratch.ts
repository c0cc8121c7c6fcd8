import { existsSync, readFileSync, statfsSync } from 'node:fs'
import { tmpdir } from 'node:os'

const IN_MEMORY = '/dev/shm'
const NEEDED_BYTES = 8e9

/** The tests make many thousands of small files, which is quicker in memory, if programs may run from there. */
export function scratchFolder() {
  if (process.env.TMPDIR || process.platform !== 'linux' || !existsSync(IN_MEMORY)) return tmpdir()
  const { bavail, bsize } = statfsSync(IN_MEMORY)
  const mayRun = !/ \/dev\/shm .*noexec/.test(readFileSync('/proc/mounts', 'utf8'))
  return mayRun && bavail * bsize > NEEDED_BYTES ? IN_MEMORY : tmpdir()
}
