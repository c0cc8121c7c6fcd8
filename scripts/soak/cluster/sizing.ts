// Measures what steps and plans cost PostgreSQL. The figures in docs/cluster.md come from here.
import { mkdtemp, rm } from 'node:fs/promises'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import pg from 'pg'
import { postgresStore, startWorker } from '../../../actors/cluster/public.ts'
import { type Actor, createRuntime } from '../../../index.ts'
import { startServer } from './server.ts'

const COUNTERS = `
  SELECT pg_snapshot_xmax(pg_current_snapshot())::text::float AS writes,
    (pg_current_wal_insert_lsn() - '0/0')::float AS wal, pg_database_size(current_database())::float AS bytes`

type Counters = Record<'writes' | 'wal' | 'bytes', number>

const actors: Record<string, Actor> = {
  quiet: { execute: () => ({ done: true }) },
  talkative: { execute: (_step, ctx) => ctx.log('A line of output') },
}

const server = await startServer()
const dataDir = await mkdtemp(join(tmpdir(), 'planchart-sizing-'))
const meter = new pg.Pool({ connectionString: server.url })
const runtime = await createRuntime({ dataDir, store: postgresStore(server.url) })
const worker = await startWorker({ dataDir, store: postgresStore(server.url), concurrency: 16, actors })

async function counters(): Promise<Counters> {
  return (await meter.query<Counters>(COUNTERS)).rows[0] as Counters
}

async function measure(title: string, executionActor: string, planCount: number, stepCount: number): Promise<void> {
  const steps = Array.from({ length: stepCount }, (_, index) => ({ name: `step-${index}` }))
  await runtime.actions.create({ name: 'measured', executionActor, steps }, { update: true })
  const [before, startedAt] = [await counters(), performance.now()]
  const runOne = async (): Promise<unknown> => {
    const plan = await runtime.plans.use('measured')
    await plan.execute({ detach: true, through: 'apply' })
    return plan.wait()
  }
  await Promise.all(Array.from({ length: planCount }, runOne))

  const [after, seconds, count] = [await counters(), (performance.now() - startedAt) / 1000, planCount * stepCount]
  const each = (name: keyof Counters, unit = 1): string => ((after[name] - before[name]) / count / unit).toFixed(1)
  const cost = `${each('writes')} writes, ${each('wal', 1024)} KiB of WAL, ${each('bytes', 1024)} KiB kept`
  console.log(`${title}: ${cost}; ${Math.round(count / seconds)} a second`)
}

try {
  await measure('A step', 'quiet', 16, 500)
  await measure('A step that logs a line', 'talkative', 16, 500)
  await measure('A plan of one step', 'quiet', 100, 1)
} finally {
  await Promise.all([worker.close(), runtime.close(), meter.end()])
  await Promise.all([server.remove(), rm(dataDir, { recursive: true })])
}
