import { execFileSync } from 'node:child_process'
import { existsSync, readdirSync, readFileSync } from 'node:fs'

export interface ProcessRow {
  pid: number
  parent: number
  group: number
}

/** One process, from /proc or ps: its pid, state, parent and group, and then its start, which may be several words. */
type Fields = string[]

const BOOT_ID = '/proc/sys/kernel/random/boot_id'
const GONE = ['ENOENT', 'ESRCH']
const GONE_OR_HIDDEN = [...GONE, 'EACCES', 'EPERM']

/** Changes when the machine restarts. Empty where the system has none. */
export function bootId(): string {
  return existsSync(BOOT_ID) ? readFileSync(BOOT_ID, 'latin1') : ''
}

/**
 * Text that tells this process from any other that has had, or will have, the same pid. It is stored, and compared by
 * other releases, so its form must not change. Undefined if the process has ended.
 */
export function processStart(pid: number): string | undefined {
  if (!Number.isInteger(pid) || pid <= 0) return undefined
  const isLinux = process.platform === 'linux'
  // Any other failure, such as having no file descriptor left, must not make a live process look dead.
  const found = isLinux ? fromProc(String(pid), GONE) : fromPs('-p', String(pid))
  const start = found.find(isRunning)?.slice(4).join(' ')
  // Linux counts the start in ticks since boot, so it means nothing without the boot's id.
  return start && isLinux ? `${bootId().trim()}:${start}` : start
}

/** Empty but on Linux. */
export function pidsInProc(): number[] {
  return process.platform === 'linux' ? readdirSync('/proc').map(Number).filter(Number.isInteger) : []
}

export function listProcesses(): ProcessRow[] {
  const found =
    process.platform === 'linux' ? pidsInProc().flatMap((pid) => fromProc(String(pid), GONE_OR_HIDDEN)) : fromPs('-A')
  return found
    .filter(isRunning)
    .map(([pid, , parent, group]) => ({ pid: Number(pid), parent: Number(parent), group: Number(group) }))
}

/** Whether a process was started with exactly this `NAME=value`. Only Linux tells. */
export function hasVariable(pid: number, assignment: string): boolean {
  return process.platform === 'linux' && readProc(`${pid}/environ`, GONE_OR_HIDDEN).split('\0').includes(assignment)
}

/** How many files this process may have open. Node raises that to the hard limit, which only Linux is known to set low. */
export function openFileLimit(): number {
  return Number(/^Max open files +(\d+)/m.exec(readProc('self/limits', GONE))?.[1] ?? Infinity)
}

/** Much cheaper than `processStart`, but true of a zombie too, and of whatever has the pid now. */
export function pidExists(pid: number): boolean {
  try {
    return pid > 0 && process.kill(pid, 0)
  } catch (error) {
    return (error as NodeJS.ErrnoException).code === 'EPERM'
  }
}

/** Sends a signal to a process, or to the group `-target`. False if it is gone, or is not ours to signal. */
export function send(target: number, signal: NodeJS.Signals | 0): boolean {
  try {
    return process.kill(target, signal)
  } catch {
    return false
  }
}

/** A zombie is not running, though it may be listed for ever: in a container with no init, nothing collects it. */
function isRunning([, state = 'X']: Fields): boolean {
  return !/^[ZX]/.test(state)
}

function fromProc(pid: string, ignoredCodes: string[]): Fields[] {
  const stat = readProc(`${pid}/stat`, ignoredCodes)
  if (stat === '') return []
  // The program's name comes before the fields, and may itself hold spaces and parentheses.
  const fields = stat.slice(stat.lastIndexOf(')') + 2).split(' ', 20)
  return [[pid, ...fields.slice(0, 3), ...fields.slice(19)]]
}

function fromPs(...selection: string[]): Fields[] {
  const columns = ['pid=', 'state=', 'ppid=', 'pgid=', 'lstart='].flatMap((column) => ['-o', column])
  try {
    const table = execFileSync('/bin/ps', [...columns, ...selection], {
      encoding: 'latin1',
      // Every caller must see the same text, whatever its language and time zone.
      env: { LC_ALL: 'C', TZ: 'UTC' },
      stdio: ['ignore', 'pipe', 'ignore'],
    })
    const lines = table.trim().split('\n')
    return lines.map((line) => line.trim().split(/\s+/))
  } catch (error) {
    // That is how ps says that there is no such process.
    if (selection[0] === '-p' && (error as { status?: number }).status === 1) return []
    throw error
  }
}

/** Empty if the read fails with one of these codes. */
function readProc(file: string, ignoredCodes: string[]): string {
  try {
    return readFileSync(`/proc/${file}`, 'utf8')
  } catch (error) {
    if (ignoredCodes.includes((error as NodeJS.ErrnoException).code ?? '')) return ''
    throw error
  }
}
