import { spawnSync } from 'node:child_process'
import { readFileSync } from 'node:fs'
import { availableParallelism, cpus, tmpdir, totalmem, type } from 'node:os'
import { join } from 'node:path'
import type { Lab } from '../lab.ts'
import { ROOT } from '../paths.ts'
import { PEER_VERSIONS } from '../peers.ts'
import { versionOf } from '../versions.ts'

const NAMED_PEERS = ['@langchain/langgraph', 'better-sqlite3', '@mastra/core', '@mastra/libsql', '@dbos-inc/dbos-sdk']

function fileSystem(): string {
  const { status, stdout } = spawnSync('findmnt', ['-no', 'FSTYPE', '-T', tmpdir()], { encoding: 'utf8' })
  return status === 0 ? ` on ${stdout.trim().split('\n').at(-1)}` : ''
}

/** The date, the hardware and the versions, in a line. */
export function describeMachine({ settings }: Lab): string {
  const { version } = JSON.parse(readFileSync(join(ROOT, 'package.json'), 'utf8')) as { version: string }
  const peers = [...NAMED_PEERS.map((name) => [name, PEER_VERSIONS[name]]), ['PostgreSQL', versionOf('initdb')]]
  const versions = [
    ['Planchart', version],
    ['Node', process.versions.node],
    ['git', versionOf('git')],
  ]
    .concat(settings.peers ? (peers as string[][]) : [])
    .filter(([, found]) => found)
    .map((pair) => pair.join(' '))
  const memory = `${Math.round(totalmem() / 2 ** 30)} GiB`
  const hardware = `${availableParallelism()} cores of ${cpus()[0]?.model.trim()}, ${memory}, ${type()}${fileSystem()}`
  return `${new Date().toISOString().slice(0, 10)}, ${hardware}. ${versions.join(', ')}`
}
