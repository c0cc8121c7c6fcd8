import { randomBytes } from 'node:crypto'
import {
  closeSync,
  existsSync,
  openSync,
  readFileSync,
  readlinkSync,
  renameSync,
  rmSync,
  statSync,
  writeFileSync,
} from 'node:fs'
import { connect, createServer, type Server } from 'node:net'
import { basename, dirname, join } from 'node:path'
import { bootId } from './processes.ts'

// A mark is a file that stands for a live process. A pid means nothing outside its own namespace, so a process in a
// container leaves a socket, which answers for exactly as long as it lives. Other processes leave a plain file, since
// some tools refuse to copy a folder that holds a socket.

/** Linux gives its first pid namespace this number. */
const HOST_NAMESPACE = '4026531836'
const NAMESPACE_LINK = '/proc/self/ns/pid'

let namespace: string | undefined

function pidNamespace(): string {
  return (namespace ??= existsSync(NAMESPACE_LINK) ? readlinkSync(NAMESPACE_LINK).replace(/\D/g, '') : HOST_NAMESPACE)
}

/** Goes into a name that holds this process's pid. */
export function namespaceTag(): string {
  return `@${pidNamespace()}`
}

/** Whether the pid in such a name is one of another namespace. */
export function isForeign(name: string): boolean {
  return (/@(\d+)/.exec(name)?.[1] ?? pidNamespace()) !== pidNamespace()
}

function isInContainer(): boolean {
  return pidNamespace() !== HOST_NAMESPACE
}

/** A socket's path may have only 107 bytes, so it is reached through a descriptor of its folder. */
function byShortPath<Value>(path: string, use: (short: string) => Value): Value {
  const folder = openSync(dirname(path), 'r')
  try {
    return use(`/proc/self/fd/${folder}/${basename(path)}`)
  } finally {
    closeSync(folder)
  }
}

/** Undefined on a file system that has no sockets. */
function listenAt(path: string): Server | undefined {
  const server = createServer((peer) => peer.destroy()).on('error', () => {})
  byShortPath(path, (short) => server.listen({ path: short, exclusive: true }).unref())
  return server.listening ? server : undefined
}

/** A process that is stopped or busy answers too, because the kernel takes the call. */
function answers(path: string): Promise<boolean> {
  return new Promise((resolve, reject) => {
    const socket = byShortPath(path, (short) => connect(short))
    socket.on('connect', () => {
      socket.destroy()
      resolve(true)
    })
    socket.on('error', (error: NodeJS.ErrnoException) => {
      if (error.code === 'EAGAIN' || error.code === 'ECONNRESET') resolve(true)
      else if (error.code === 'ECONNREFUSED') resolve(false)
      else reject(error)
    })
  })
}

/** Leaves this process's mark at a path. Its name may have 80 bytes, and its folder may be renamed. */
export class Mark {
  readonly #server: Server | undefined

  constructor(path: string) {
    // It gets its name last, or a half-made mark would be taken for a dead process's.
    const draft = join(dirname(path), `.${randomBytes(8).toString('hex')}`)
    this.#server = isInContainer() ? listenAt(draft) : undefined
    if (!this.#server) writeFileSync(draft, isInContainer() ? '' : bootId())
    renameSync(draft, path)
  }

  /** `path` is where the mark is now. */
  remove(path: string): void {
    this.#server?.close()
    rmSync(path, { force: true })
  }
}

/** Whether the process that left a mark lives. `isRunning` judges by its pid, and is asked where that pid is known. */
export async function isLiveMark(path: string, isRunning: () => boolean): Promise<boolean> {
  try {
    if (statSync(path).isSocket()) return await answers(path)
    // A container cannot see the host's processes, so it takes them for live unless the machine has restarted since.
    return (isInContainer() && readFileSync(path, 'latin1') === bootId()) || isRunning()
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === 'ENOENT') return false
    throw error
  }
}
