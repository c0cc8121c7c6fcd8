import { execFileSync } from 'node:child_process'
import { randomUUID } from 'node:crypto'
import { once } from 'node:events'
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs'
import { type AddressInfo, createServer } from 'node:net'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import type { Lab } from './lab.ts'
import { versionOf } from './versions.ts'

async function freePort(): Promise<number> {
  const server = createServer().listen(0, '127.0.0.1')
  await once(server, 'listening')
  const { port } = server.address() as AddressInfo
  await once(server.close(), 'close')
  return port
}

/** Starts a server with default durability that lasts as long as the lab, and gives its URL if PostgreSQL is there. */
export async function startPostgres(lab: Lab): Promise<string | undefined> {
  if (!versionOf('initdb')) return undefined
  const home = mkdtempSync(join(tmpdir(), 'planchart-bench-postgres-'))
  lab.onClose(() => rmSync(home, { recursive: true, force: true }))
  const password = randomUUID()
  writeFileSync(join(home, 'password'), password)

  // PostgreSQL refuses to run as root.
  const isRoot = process.getuid?.() === 0
  if (isRoot) execFileSync('chown', ['-R', 'postgres', home])
  function run(...command: string[]): void {
    const [program = '', ...args] = isRoot ? ['runuser', '-u', 'postgres', '--', ...command] : command
    execFileSync(program, args, { cwd: home, stdio: 'pipe' })
  }

  const port = await freePort()
  const options = `-p ${port} -c listen_addresses=127.0.0.1 -c unix_socket_directories=`
  run('initdb', '-D', 'data', '-U', 'bench', '--pwfile', 'password', '--auth', 'scram-sha-256', '-E', 'UTF8')
  run('pg_ctl', 'start', '-D', 'data', '-l', 'log', '-o', options)
  lab.onClose(() => run('pg_ctl', 'stop', '-D', 'data', '-m', 'immediate'))
  return `postgresql://bench:${password}@127.0.0.1:${port}`
}
