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

/** Each end waits for the other to be opened, unless the reading end comes first and is told not to. */
const READ = constants.O_RDONLY | constants.O_NONBLOCK
const MAX_SPARES = 2

/** Descriptors of FIFOs that are empty, and that nobody else has open. A new one costs a process. */
const spares: number[] = []

/**
 * Real pipes for a command's stdout and stderr. What Node calls a pipe is a socket, which Linux cannot open by name,
 * so a script with `> /dev/stderr` in it would fail. Empty where Node's will do, or will have to.
 */
export async function openPipes(): Promise<Pipe[]> {
  if (process.platform !== 'linux') return []
  const pipes: Pipe[] = []
  const fifos = spares.splice(0)
  try {
    if (fifos.length < 2) await addFifos(fifos)
    while (fifos[0] !== undefined) {
      pipes.push(openPipe(fifos[0]))
      fifos.shift()
    }
    return pipes
  } catch {
    for (const fifo of fifos) closeSync(fifo)
    for (const { reader, writeFd } of pipes) {
      reader.destroy()
      closeSync(writeFd)
    }
    return []
  }
}

async function addFifos(fifos: number[]): Promise<void> {
  const folder = mkdtempSync(join(tmpdir(), 'planchart-pipes-'))
  try {
    const paths = ['stdout', 'stderr'].slice(fifos.length).map((name) => join(folder, name))
    await once(spawn('mkfifo', paths, { stdio: 'ignore' }), 'exit')
    for (const path of paths) fifos.push(openSync(path, READ))
  } finally {
    rmSync(folder, { recursive: true, force: true })
  }
}

function openPipe(fifo: number): Pipe {
  const path = `/proc/self/fd/${fifo}`
  const readFd = openSync(path, READ)
  try {
    const writeFd = openSync(path, constants.O_WRONLY)
    const reader = new Socket({ fd: readFd, writable: false })
    // A pipe has not come to its end while a process that outlived the command can still write to it.
    reader.once('close', () =>
      reader.readableEnded && spares.length < MAX_SPARES ? spares.push(fifo) : closeSync(fifo),
    )
    return { reader, writeFd }
  } catch (error) {
    closeSync(readFd)
    throw error
  }
}
