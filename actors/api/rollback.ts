import type { FileChange } from '../../machines/model/files.ts'
import type { Checkpoint, History } from '../../machines/model/history.ts'
import type { Phase, Plan, State } from '../../machines/model/plan.ts'
import { restorationOf } from '../../machines/plan/revise.ts'
import { commitToLeave, repositoryOf } from '../plans/files.ts'
import type { UndoReport } from '../plans/undos.ts'
import type { Services } from '../services.ts'

/** What a rollback does. */
export interface RollbackReport {
  rollbackSummary: { plan: string; checkpoint: string; label: string; filesReverted: number }
  changesReverted: { file: string; action: 'restored' | 'removed' | 'recreated' }[]
  /** Finished steps that will run again, and live checkpoints that are superseded. */
  impact: { stepsUndone: string[]; checkpointsSuperseded: number }
  /** The undos that it runs, in their order. If one fails, the plan reaches the state below only once it is retried. */
  undos: UndoReport[]
  postRollbackState: { phase: Phase; state: State; checkpointsRemaining: number }
}

const REVERSALS = { added: 'recreated', modified: 'restored', deleted: 'removed' } as const

/** A rollback, as it was worked out before it was made. */
export class Rollback {
  readonly #services: Services
  readonly #plan: Plan
  readonly #undos: UndoReport[]
  readonly #target: Checkpoint
  readonly #checkpointsBefore: number
  readonly #checkpointsRemaining: number
  readonly #impact: RollbackReport['impact']

  constructor(services: Services, plan: Plan, history: History, target: Checkpoint, undos: UndoReport[]) {
    this.#undos = undos
    const { firstUndone } = restorationOf(history, target, () => null)
    const remaining = new Set(history.lineage(target.checkpointId))
    this.#services = services
    this.#plan = plan
    this.#target = target
    this.#checkpointsBefore = history.checkpoints.size
    this.#checkpointsRemaining = remaining.size
    this.#impact = {
      stepsUndone: history.line.results.slice(firstUndone).map(({ name }) => name),
      checkpointsSuperseded: history.lineage().filter((checkpoint) => !remaining.has(checkpoint)).length,
    }
  }

  /** What it would do to the sandbox as it is. */
  async preview(): Promise<RollbackReport> {
    return this.#report(await commitToLeave(this.#services, this.#plan))
  }

  /** What it did. It first checkpoints whatever is unsaved, so the history says which files it left. */
  review(history: History): Promise<RollbackReport> {
    const saved = [...history.checkpoints.values()].slice(this.#checkpointsBefore).at(-1)
    return this.#report((saved ?? this.#plan.head)?.revision?.commit)
  }

  /** The report, given the files that differ. */
  withChanges(changes: FileChange[]): RollbackReport {
    const { checkpointId: checkpoint, label } = this.#target
    return {
      rollbackSummary: { plan: this.#plan.id, checkpoint, label, filesReverted: changes.length },
      changesReverted: changes.map(({ path, status }) => ({ file: path, action: REVERSALS[status] })),
      impact: this.#impact,
      undos: this.#undos,
      postRollbackState: { phase: 'execute', state: 'queued', checkpointsRemaining: this.#checkpointsRemaining },
    }
  }

  async #report(left: string | undefined): Promise<RollbackReport> {
    return this.withChanges(await this.#changesFrom(left))
  }

  async #changesFrom(left: string | undefined): Promise<FileChange[]> {
    const { revision } = this.#target
    if (!revision) return []
    const repository = repositoryOf(this.#services, this.#plan)
    const commit = left ?? revision.base
    return repository.changes(commit, revision.commit).catch(async (error: unknown) => {
      // A rollback is also the way out when files are lost, so their loss must not stop it here.
      if (await repository.canRestore({ commit, base: revision.commit })) throw error
      return []
    })
  }
}
