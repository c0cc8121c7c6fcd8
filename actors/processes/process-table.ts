import { execFileSync } from 'node:child_process'
import { readdirSync, readFileSync } from 'node:fs'

export interface ProcessRow {
  pid: number
  parent: number
  group: number
}

/** The processes that are running. Zombies are not: in a container with no init, nothing ever collects them. */
export function listProcesses(): ProcessRow[] {
  const rows = process.platform === 'linux' ? rowsFromProc() : rowsFromPs()
  return rows
    .filter(([, state = 'X']) => !/^[ZX]/.test(state))
    .map(([pid, , parent, group]) => ({ pid: Number(pid), parent: Number(parent), group: Number(group) }))
}

/** Whether a process was started with exactly this `NAME=value`. Only Linux tells. */
export function hasVariable(pid: number, assignment: string): boolean {
  return process.platform === 'linux' && readProc(pid, 'environ').split('\0').includes(assignment)
}

/** Sends a signal to a process, or to the group `-target`. False if it is gone, or is not ours to signal. */
export function send(target: number, signal: NodeJS.Signals | 0): boolean {
  try {
    return process.kill(target, signal)
  } catch {
    return false
  }
}

function rowsFromProc(): string[][] {
  const pids = readdirSync('/proc').filter((name) => /^\d+$/.test(name))
  return pids.flatMap((pid) => {
    const stat = readProc(Number(pid), 'stat')
    // The program's name comes before the fields, and may itself hold spaces and parentheses.
    return stat === '' ? [] : [[pid, ...stat.slice(stat.lastIndexOf(')') + 2).split(' ', 3)]]
  })
}

function rowsFromPs(): string[][] {
  const columns = ['pid=', 'state=', 'ppid=', 'pgid='].flatMap((column) => ['-o', column])
  const table = execFileSync('/bin/ps', ['-A', ...columns], { encoding: 'latin1' })
  return table.split('\n').map((line) => line.trim().split(/\s+/))
}

/** Empty for a process that has ended meanwhile, or belongs to another user. */
function readProc(pid: number, file: string): string {
  try {
    return readFileSync(`/proc/${pid}/${file}`, 'utf8')
  } catch (error) {
    if (['ENOENT', 'ESRCH', 'EACCES', 'EPERM'].includes((error as NodeJS.ErrnoException).code ?? '')) return ''
    throw error
  }
}
