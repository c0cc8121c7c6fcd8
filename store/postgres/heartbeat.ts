// The thread that renews one lease. It ends when it finds that the lease has lapsed.
import { setTimeout as sleep } from 'node:timers/promises'
import { parentPort, workerData } from 'node:worker_threads'
import type { ClientConfig } from 'pg'
import { loadPg } from './peers.ts'

export interface Heartbeat {
  connection: ClientConfig
  token: string
  leaseMs: number
  /** The statement that renews it. */
  renewal: string
}

const { connection, token, leaseMs, renewal } = workerData as Heartbeat
const beatMs = leaseMs / 6
// Most commands are over before the first beat, and so never pay for loading the driver again.
await sleep(beatMs)
const deadlines = { connectionTimeoutMillis: leaseMs / 2, query_timeout: leaseMs / 2 }
const pool = new (await loadPg()).Pool({ ...connection, ...deadlines, max: 1 }).on('error', () => {})

function report({ code, message }: NodeJS.ErrnoException): undefined {
  parentPort?.postMessage({ code, message })
}

// Only the server's word ends a lease. While it cannot be reached, nothing can be written anyway.
while ((await pool.query(renewal, [token]).catch(report))?.rowCount !== 0) await sleep(beatMs)
await pool.end()
