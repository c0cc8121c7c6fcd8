import { execFileSync } from 'node:child_process'
import { existsSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import type { Lab } from './lab.ts'
import { PEERS } from './paths.ts'

interface Manifest {
  version: string
  dependencies: Record<string, string>
}

function manifestIn(folder: string): Manifest | undefined {
  const file = join(folder, 'package.json')
  return existsSync(file) ? (JSON.parse(readFileSync(file, 'utf8')) as Manifest) : undefined
}

export const PEER_VERSIONS = manifestIn(PEERS)?.dependencies ?? {}

/** Whether this run measures the peers. It installs them if it must. */
export function hasPeers(lab: Lab): boolean {
  if (!lab.settings.peers) return false
  const isInstalled = Object.entries(PEER_VERSIONS).every(
    ([name, version]) => manifestIn(join(PEERS, 'node_modules', name))?.version === version,
  )
  if (!isInstalled) {
    console.error(`Installing the peers in ${PEERS}. That can take minutes, if SQLite has to be compiled.`)
    execFileSync('npm', ['install', '--prefix', PEERS, '--no-audit', '--no-fund'], { stdio: ['ignore', 2, 2] })
  }
  return true
}

export const NO_PEERS = 'the peers (--no-peers)'
