// The thread that renews one lease. It ends when it finds that the lease has lapsed.
import { setTimeout as sleep } from 'node:timers/promises'
import { workerData } from 'node:worker_threads'
import type { ClientConfig } from 'pg'
import { loadPg } from './peers.ts'

export interface Heartbeat {
  connection: ClientConfig
  token: string
  leaseMs: number
}

const RENEW = 'UPDATE planchart.live_leases SET renewed = clock_timestamp() WHERE token = $1'

const { connection, token, leaseMs } = workerData as Heartbeat
const beatMs = leaseMs / 6
// Most commands are over before the first beat, and so never pay for loading the driver again.
await sleep(beatMs)
const deadlines = { connectionTimeoutMillis: leaseMs / 2, query_timeout: leaseMs / 2 }
const pool = new (await loadPg()).Pool({ ...connection, ...deadlines, max: 1 }).on('error', () => {})

// Only the server's word ends a lease. While it cannot be reached, nothing can be written anyway.
while ((await pool.query(RENEW, [token]).catch(() => undefined))?.rowCount !== 0) await sleep(beatMs)
await pool.end()
