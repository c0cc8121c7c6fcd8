import { execFileSync } from 'node:child_process'
import { existsSync, readFileSync } from 'node:fs'

/**
 * A mark that tells this process from any other that has had, or will have, the same pid.
 * Undefined if the process is gone, or has ended and only waits for its parent to notice.
 */
export function processStart(pid: number): string | undefined {
  if (!Number.isInteger(pid) || pid <= 0) return undefined
  return process.platform === 'linux' ? startFromProc(pid) : startFromPs(pid)
}

function startFromProc(pid: number): string | undefined {
  let stat: string
  try {
    stat = readFileSync(`/proc/${pid}/stat`, 'latin1')
  } catch (error) {
    // Any other failure, such as having no file descriptor left, must not make a live process look dead.
    if (['ENOENT', 'ESRCH'].includes((error as NodeJS.ErrnoException).code ?? '')) return undefined
    throw error
  }
  // The program's name comes first, and may itself hold spaces and parentheses.
  const fields = stat.slice(stat.lastIndexOf(')') + 2).split(' ')
  if (fields[0] === 'Z' || fields[0] === 'X') return undefined
  // The start is counted in ticks since boot, so it means nothing without the boot's id.
  return `${readFileSync('/proc/sys/kernel/random/boot_id', 'latin1').trim()}:${fields[19]}`
}

function startFromPs(pid: number): string | undefined {
  let line: string
  try {
    line = execFileSync('/bin/ps', ['-o', 'state=', '-o', 'lstart=', '-p', String(pid)], {
      encoding: 'latin1',
      // Every caller must see the same text, whatever its language and time zone.
      env: { LC_ALL: 'C', TZ: 'UTC' },
      stdio: ['ignore', 'pipe', 'ignore'],
    })
  } catch (error) {
    if ((error as { status?: number }).status === 1) return undefined
    throw error
  }
  const [state = '', ...started] = line.trim().split(/\s+/)
  return state.startsWith('Z') ? undefined : started.join(' ')
}

/** How many files this process may have open. Node raises that to the hard limit, which only Linux is known to set low. */
export function openFileLimit(): number {
  const limits = existsSync('/proc/self/limits') ? readFileSync('/proc/self/limits', 'latin1') : ''
  return Number(/^Max open files +(\d+)/m.exec(limits)?.[1] ?? Infinity)
}

/** Much cheaper than `processStart`, but true of a zombie too, and of whatever has the pid now. */
export function pidExists(pid: number): boolean {
  try {
    return pid > 0 && process.kill(pid, 0)
  } catch (error) {
    return (error as NodeJS.ErrnoException).code === 'EPERM'
  }
}
