import { realpath } from 'node:fs/promises'
import { type Outcome, PlanchartError, type PlanHandle } from '../../index.ts'
import type { Result } from './command.ts'
import { EXIT, exitCodeOfError, exitCodeOfWork, worstOf } from './exit.ts'
import { type FolderResult, folderTable, isUnderWay } from './render/each.ts'
import { dim } from './render/text.ts'
import { inTermsOfFlags, plural } from './render/words.ts'
import type { Session } from './session.ts'
import { work } from './work.ts'

export const DEFAULT_JOBS = 4

export interface Batch {
  folders: string[]
  jobs?: number
  key?: string
  detach?: boolean
  makePlan: (folder: string, key: string | undefined) => Promise<PlanHandle>
  move: (plan: PlanHandle) => Promise<Outcome>
}

interface Job extends FolderResult {
  handle?: PlanHandle
}

/** Refuses them all if one is no folder. A folder that is named twice, in any spelling, counts once. */
async function distinct(session: Session, folders: string[]): Promise<string[]> {
  const { projects } = await session.runtime()
  const byPlace = new Map<string, string>()
  for (const folder of folders) {
    await projects.checkFolder(folder)
    const place = await realpath(folder).catch(() => folder)
    if (!byPlace.has(place)) byPlace.set(place, folder)
  }
  return [...byPlace.values()]
}

/** One folder's refusal must not stop the others. */
function refusalOf(error: unknown): Pick<Job, 'exitCode' | 'error'> {
  if (!(error instanceof PlanchartError)) throw error
  return { exitCode: exitCodeOfError(error), error: inTermsOfFlags(error.message) }
}

/** One at a time, since a folder's key depends on those before it. If none can be made, the input itself is at fault. */
async function makePlans(session: Session, { folders, key, makePlan }: Batch): Promise<Job[]> {
  const { plans } = await session.runtime()
  const jobs: Job[] = []
  let firstError: unknown
  for (const folder of await distinct(session, folders)) {
    session.interruption.signal.throwIfAborted()
    try {
      const handle = await makePlan(folder, key && (await plans.keyForFolder(key, folder)))
      jobs.push({ folder, handle, plan: await handle.status(), exitCode: EXIT.stoppedShort, error: null })
    } catch (error) {
      jobs.push({ folder, ...refusalOf(error) })
      firstError ??= error
    }
  }
  if (!jobs.some(({ handle }) => handle)) throw firstError
  return jobs
}

async function carryOut(session: Session, { move, detach }: Batch, job: Job, handle: PlanHandle): Promise<void> {
  try {
    const outcome = await (detach ? move(handle) : work(session, handle, () => move(handle), { name: job.folder }))
    const { warnings, ...plan } = outcome
    for (const warning of warnings) session.warn(`${job.folder}: ${warning}`)
    Object.assign(job, { plan, exitCode: detach && isUnderWay(plan) ? EXIT.ok : exitCodeOfWork(outcome) })
  } catch (error) {
    if (!session.interruption.signal.aborted) Object.assign(job, refusalOf(error))
    job.plan = handle.$view.get()
  }
}

/** `run --each`: a plan for each folder, a few at a time. */
export async function runEach(session: Session, batch: Batch): Promise<Result> {
  const jobs = await makePlans(session, batch)
  const waiting = jobs.values()
  let finished = 0
  const showCount = (): void => session.stderr.setStatus(dim(`${finished} of ${plural(jobs.length, 'folder')} done`))

  // The lanes share one iterator, so each job goes to the first lane that is free.
  async function lane(): Promise<void> {
    for (const job of waiting) {
      if (session.interruption.signal.aborted) return
      showCount()
      if (job.handle) await carryOut(session, batch, job, job.handle)
      finished++
      showCount()
    }
  }
  const lanes = Array.from({ length: Math.min(batch.jobs ?? DEFAULT_JOBS, jobs.length) }, lane)
  await Promise.all(lanes).finally(() => session.stderr.setStatus(null))

  for (const { folder, plan, error, exitCode } of jobs) {
    const text = error ?? plan?.errorMessage
    if (text)
      session.messages.push({ level: exitCode === EXIT.stoppedShort ? 'warn' : 'error', text: `${folder}: ${text}` })
  }
  const plans = jobs.map(({ folder, plan, exitCode, error }) => ({ planId: null, ...plan, folder, exitCode, error }))
  return { data: { plans }, show: () => folderTable(jobs), exitCode: worstOf(jobs.map(({ exitCode }) => exitCode)) }
}
