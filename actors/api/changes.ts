import type { FileChange } from '../../machines/files.ts'
import type { Checkpoint, History } from '../../machines/history.ts'
import { isAtRest, isFinal, type Phase, type Plan, type State } from '../../machines/plan.ts'
import { restorationOf } from '../../machines/revise.ts'
import { sandboxOf } from '../../store/folders.ts'
import { Checkout } from '../../store/git/index.ts'
import { matchId } from '../../store/ids.ts'
import type { Entry } from '../../store/journal.ts'
import { repositoryOf } from '../owner/sandbox.ts'
import type { Services } from '../services.ts'

export interface DiffOptions {
  /** A checkpoint. Default: the project as the plan last saw it. */
  from?: string
  /** A checkpoint. Default: the sandbox as it is, edits made by hand included. */
  to?: string
}

export interface Diff {
  files: FileChange[]
  patch: string
}

/** What a rollback does. */
export interface RollbackReport {
  rollbackSummary: { plan: string; checkpoint: string; label: string; filesReverted: number }
  changesReverted: { file: string; action: 'restored' | 'removed' | 'recreated' }[]
  /** Finished steps that will run again, and live checkpoints that are superseded. */
  impact: { stepsUndone: string[]; checkpointsSuperseded: number }
  postRollbackState: { phase: Phase; state: State; checkpointsRemaining: number }
}

const REVERSALS = { added: 'recreated', modified: 'restored', deleted: 'removed' } as const

export function findCheckpoint({ spellFor }: Services, planId: string, history: History, given: string): Checkpoint {
  const id = matchId(history.checkpoints.keys(), given, 'checkpoint', spellFor(planId)('checkpoints'))
  return history.checkpoints.get(id) as Checkpoint
}

/** The plan's files with any edits made by hand. While it is at work, they are those of its last checkpoint. */
export async function currentCommit(services: Services, plan: Plan): Promise<string | undefined> {
  const commit = plan.head?.revision?.commit
  if (!commit || isFinal(plan) || !isAtRest(plan) || plan.writing) return commit
  const checkout = new Checkout(repositoryOf(services, plan), sandboxOf(services.dataDir, plan))
  return (await checkout.exists()) ? checkout.peek(commit) : commit
}

export async function diff(services: Services, entry: Entry, { from, to }: DiffOptions): Promise<Diff> {
  const { body: plan } = entry
  const history = await services.journal.history(entry)
  const [start, end] = [from, to].map((given) =>
    given ? findCheckpoint(services, plan.id, history, given) : undefined,
  )
  const after = end ? end.revision?.commit : await currentCommit(services, plan)
  const before = start ? start.revision?.commit : (end ?? plan.head)?.revision?.base
  if (!before || !after) return { files: [], patch: '' }
  const repository = repositoryOf(services, plan)
  const [files, patch] = await Promise.all([repository.changes(before, after), repository.patch(before, after)])
  return { files, patch }
}

/** Works out a rollback without making it. */
export async function previewRollback(services: Services, entry: Entry, given: string): Promise<RollbackReport> {
  const { body: plan } = entry
  const history = await services.journal.history(entry)
  const target = findCheckpoint(services, plan.id, history, given)
  const { firstUndone } = restorationOf(history, target, () => null)
  const stepsUndone = history.line.results.slice(firstUndone).map(({ name }) => name)
  const remaining = new Set(history.lineage(target.checkpointId))
  const checkpointsSuperseded = history.lineage().filter((checkpoint) => !remaining.has(checkpoint)).length

  const changes = await filesToRevert(services, plan, target)
  return {
    rollbackSummary: {
      plan: plan.id,
      checkpoint: target.checkpointId,
      label: target.label,
      filesReverted: changes.length,
    },
    changesReverted: changes.map(({ path, status }) => ({ file: path, action: REVERSALS[status] })),
    impact: { stepsUndone, checkpointsSuperseded },
    postRollbackState: { phase: 'execute', state: 'queued', checkpointsRemaining: remaining.size },
  }
}

async function filesToRevert(services: Services, plan: Plan, { revision }: Checkpoint): Promise<FileChange[]> {
  if (!revision) return []
  const repository = repositoryOf(services, plan)
  // A rollback is also the way out when files are lost, so their loss must not stop it here.
  const ends = [revision, plan.head?.revision ?? revision]
  if ((await Promise.all(ends.map((end) => repository.canRestore(end)))).includes(false)) return []
  return repository.changes((await currentCommit(services, plan)) ?? revision.base, revision.commit)
}
