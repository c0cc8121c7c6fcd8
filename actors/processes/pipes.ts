import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { closeSync, constants, mkdtempSync, openSync, rmSync } from 'node:fs'
import { Socket } from 'node:net'
import { tmpdir } from 'node:os'
import { join } from 'node:path'

export interface Pipe {
  reader: Socket
  /** For the child. Whoever hands it over closes it. */
  writeFd: number
}

/**
 * Real pipes for a command's stdout and stderr. What Node calls a pipe is a socket, which Linux cannot open by name,
 * so a script with `> /dev/stderr` in it would fail. Empty where Node's will do, or will have to.
 */
export async function openPipes(): Promise<Pipe[]> {
  if (process.platform !== 'linux') return []
  const pipes: Pipe[] = []
  let folder: string | undefined
  try {
    folder = mkdtempSync(join(tmpdir(), 'planchart-pipes-'))
    const paths = [join(folder, 'stdout'), join(folder, 'stderr')]
    await once(spawn('mkfifo', paths, { stdio: 'ignore' }), 'exit')
    for (const path of paths) pipes.push(openPipe(path))
    return pipes
  } catch {
    for (const { reader, writeFd } of pipes) {
      reader.destroy()
      closeSync(writeFd)
    }
    return []
  } finally {
    if (folder !== undefined) rmSync(folder, { recursive: true, force: true })
  }
}

function openPipe(path: string): Pipe {
  // Each end waits for the other to be opened, unless the reading end comes first and is told not to.
  const readFd = openSync(path, constants.O_RDONLY | constants.O_NONBLOCK)
  try {
    const writeFd = openSync(path, constants.O_WRONLY)
    return { reader: new Socket({ fd: readFd, writable: false }), writeFd }
  } catch (error) {
    closeSync(readFd)
    throw error
  }
}
