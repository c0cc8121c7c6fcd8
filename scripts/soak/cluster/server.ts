import { execFile } from 'node:child_process'
import { randomBytes } from 'node:crypto'
import { once } from 'node:events'
import { existsSync, readdirSync } from 'node:fs'
import { mkdtemp, rm, writeFile } from 'node:fs/promises'
import { type AddressInfo, createServer } from 'node:net'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { promisify } from 'node:util'

const run = promisify(execFile)
const DEBIAN = '/usr/lib/postgresql'
/** PostgreSQL will not run as root. */
const IS_ROOT = process.getuid?.() === 0

export interface Server {
  url: string
  /** `immediate` is a crash: the server recovers from its log when it comes back. */
  stop(mode: 'fast' | 'immediate'): Promise<void>
  start(): Promise<void>
  remove(): Promise<void>
}

/** Debian keeps the server's programs off the PATH. */
function locate(program: string): string {
  const versions = existsSync(DEBIAN) ? readdirSync(DEBIAN).sort((a, b) => Number(b) - Number(a)) : []
  return versions.map((version) => join(DEBIAN, version, 'bin', program)).find(existsSync) ?? program
}

async function freePort(): Promise<number> {
  const probe = createServer().listen(0, '127.0.0.1')
  await once(probe, 'listening')
  const { port } = probe.address() as AddressInfo
  await once(probe.close(), 'close')
  return port
}

/** A PostgreSQL of our own, on loopback, in a temporary folder. */
export async function startServer(): Promise<Server> {
  const folder = await mkdtemp(join(tmpdir(), 'planchart-postgres-'))
  const [data, secret] = [join(folder, 'data'), join(folder, 'password')]
  const [port, password] = [await freePort(), randomBytes(12).toString('hex')]
  async function postgres(program: string, ...args: string[]): Promise<void> {
    const argv = [locate(program), '-D', data, ...args]
    const [file = '', ...rest] = IS_ROOT ? ['runuser', '-u', 'postgres', '--', ...argv] : argv
    await run(file, rest, { cwd: folder })
  }

  await writeFile(secret, password)
  if (IS_ROOT) await run('chown', ['-R', 'postgres', folder])
  await postgres(
    'initdb',
    '-U',
    'planchart',
    '--pwfile',
    secret,
    '-A',
    'scram-sha-256',
    '-E',
    'UTF8',
    '--no-locale',
    '-N',
  )
  const settings = `-p ${port} -c listen_addresses=127.0.0.1 -c unix_socket_directories=`
  const server: Server = {
    url: `postgres://planchart:${password}@127.0.0.1:${port}/postgres`,
    start: () => postgres('pg_ctl', 'start', '-l', join(folder, 'log'), '-o', settings),
    stop: (mode) => postgres('pg_ctl', 'stop', '-m', mode),
    async remove() {
      if (existsSync(join(data, 'postmaster.pid'))) await server.stop('immediate')
      await rm(folder, { recursive: true, force: true })
    },
  }
  await server.start()
  return server
}
