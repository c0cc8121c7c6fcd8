import { existsSync } from 'node:fs'
import { join } from 'node:path'
import type { Revision } from '../../machines/model/files.ts'
import { listPaths } from '../../machines/model/paths.ts'
import { isAtRest, isFinal } from '../../machines/model/plan.ts'
import type { Unstamped } from '../../machines/plan/events.ts'
import { asideOf, filesIn, sandboxesOf, sandboxOf } from '../../store/folders.ts'
import { Checkout, type Repository, removeTree } from '../../store/git/index.ts'
import { isPortable, projectOf, repositoryOf } from '../plans/files.ts'
import { MANIFESTS, matchPaths } from '../plans/patterns.ts'
import type { PlanActor } from '../runtime/plan-actor.ts'
import type { Services } from '../services.ts'

/** The plan itself, or a worker, whose word stops counting once it has been stopped. */
export interface Reporter {
  send(event: Unstamped): void
  durable(): Promise<void>
}

export function warn(reporter: Reporter, warnings: string[]): void {
  for (const message of warnings) reporter.send({ type: 'WARN', message })
}

/** Keeps a held plan's files in step with its journal: it says what it will write before it writes. */
export class Sandbox {
  /** A function that would not stop may still be writing here. */
  hasAbandonedWriter = false

  readonly #services: Services
  readonly #held: PlanActor
  #repository: Repository | undefined
  #checkout: Checkout | undefined
  /** Set while nothing has run here since the files were saved or restored. `captured`: a commit of them all. */
  #saved: { captured?: string } | undefined
  #isSealed = false

  constructor(services: Services, held: PlanActor) {
    this.#services = services
    this.#held = held
  }

  get repository(): Repository {
    return (this.#repository ??= repositoryOf(this.#services, this.#held.plan))
  }

  get checkout(): Checkout {
    const { plan } = this.#held
    const folder = sandboxOf(this.#services.dataDir, plan)
    if (this.#checkout?.path !== filesIn(folder, plan)) {
      this.#checkout = new Checkout(this.repository, folder, plan.project?.folder)
    }
    return this.#checkout
  }

  /**
   * Checkpoints whatever is unsaved: as `manual` if a person did it in time, and otherwise as `partial`.
   * `canWait`: nothing depends on it yet, so a failure is left for the next command.
   */
  async save(
    reporter: Reporter = this.#held,
    { keep = false, isLeaving = false, canWait = false } = {},
  ): Promise<void> {
    const { writing, head, state } = this.#held.plan
    const from = writing?.from ?? head
    if (!from?.revision || this.#saved || !(await this.checkout.exists())) return
    const isLate = !writing && (this.#isSealed || state === 'applied')
    const isPartial = writing !== null || isLate
    const label = writing ? 'Left unfinished' : isLate ? 'Edited during apply' : 'Edited by hand'
    // Files that the plan goes on from must be checkpointed whole. Those that it leaves behind must not stop it.
    const { commit, warnings } = await (isLeaving || (isPartial && !keep)
      ? this.#salvage(from.revision, label, canWait)
      : this.checkout.capture(from.revision.commit, label))
    warn(reporter, warnings)
    await this.noteChange(reporter, from.revision.commit, commit)
    if (commit !== from.revision.commit && !(await this.#isRestoredHead(commit, from.id))) {
      if (isLate) this.#disownEdits(reporter)
      const place = { kind: isPartial ? 'partial' : 'manual', stepIndex: writing?.stepIndex ?? null, label } as const
      const files = { parentId: from.id, revision: { ...from.revision, commit }, conflicts: from.conflicts }
      reporter.send({ type: 'CHECKPOINT', checkpoint: { ...place, ...files }, keep })
      await reporter.durable()
    }
    this.#saved = warnings.length === 0 ? { captured: commit } : {}
  }

  /** Whoever changed a lock file may have installed it too, and taking the file back would not undo that. */
  async noteChange(reporter: Reporter, from: string, to: string): Promise<void> {
    if (!this.#held.plan.checkout.setUp || !(await this.changesSetupInputs(from, to))) return
    reporter.send({ type: 'SANDBOX', checkout: { ...this.#held.plan.checkout, setUp: false } })
  }

  async changesSetupInputs(from: string, to: string): Promise<boolean> {
    const { plan, history } = this.#held
    const { setup } = history.definition.action
    if (!setup || from === to) return false
    const changes = await this.repository.changes(from, to)
    return (await matchPaths(changes, setup.inputs ?? MANIFESTS, plan)).length > 0
  }

  /** Edits made by hand are checkpointed before any event acts on the sandbox. `isLeaving`: one that undoes them. */
  async saveEdits({ isLeaving = false, canWait = false } = {}): Promise<void> {
    const { plan } = this.#held
    if (!isAtRest(plan) || isFinal(plan) || !plan.head?.revision) return
    await this.#held.claim()
    await this.save(this.#held, { isLeaving, canWait })
  }

  /** Makes what a running step has written so far a live checkpoint. */
  async keepProgress(reporter: Reporter): Promise<void> {
    await this.save(reporter, { keep: true })
    this.#saved = undefined
  }

  /** Saves the files that are to be applied. Edits from now on are kept too, but are no part of the plan. */
  async seal(reporter: Reporter): Promise<void> {
    await this.save(reporter)
    this.#saved = undefined
    this.#isSealed = true
  }

  /** Saves what is there, and makes the sandbox hold the last live checkpoint, ready to be worked in. */
  async open(reporter: Reporter, keep?: boolean): Promise<void> {
    await this.save(reporter)
    await this.#reset(reporter)
    this.#saved = undefined
    if (this.#held.plan.project) reporter.send({ type: 'SANDBOX', writing: true, keep })
    else if (this.#needsNewScratch()) await this.#moveOn(reporter)
  }

  /** Leaves the files as the plan's state says they are. What cannot be done now is left for the next command. */
  async tidy(): Promise<void> {
    const held = this.#held
    await held.durable()
    try {
      if (held.plan.writing || isFinal(held.plan)) await this.save(held, { isLeaving: true, canWait: true })
      if (isFinal(held.plan) || (!held.plan.head && held.plan.writing)) await this.#remove()
      else if (held.plan.writing || this.hasAbandonedWriter) await this.#reset(held)
    } catch (error) {
      if (held.failure) throw held.failure
      held.send({ type: 'WARN', message: `The sandbox could not be put in order: ${(error as Error).message}` })
      // It may hold unsaved work, which `gc` must not take for a leftover.
      if (isFinal(held.plan)) held.send({ type: 'SANDBOX', writing: true })
    }
    await held.durable()
  }

  /** Captures what can be captured, and sets the rest aside. */
  async #salvage(from: Revision, label: string, canWait: boolean): ReturnType<Checkout['capture']> {
    const { dataDir, stamp } = this.#services
    const aside = join(asideOf(dataDir, this.#held.plan.id), stamp().id)
    try {
      return await this.checkout.capture(from.commit, label, aside)
    } catch (error) {
      const isSound = await this.repository.canRestore(from).catch(() => true)
      if (isSound && canWait) throw error
      const whole = filesIn(aside)
      await this.checkout.moveTo(whole)
      const why = isSound ? `it could not be checkpointed. ${(error as Error).message}` : 'its checkpoint is damaged.'
      return { commit: from.commit, warnings: [`The sandbox has been moved to ${whole}: ${why}`] }
    }
  }

  #disownEdits(reporter: Reporter): void {
    const listing = this.#services.planCommandLine(this.#held.plan.id)('checkpoints')
    warn(reporter, [`The sandbox was edited after apply began. That is checkpointed, and not applied. See ${listing}`])
    reporter.send({ type: 'SANDBOX', writing: true })
  }

  /** A crash can come between restoring the head's files and journaling that. */
  async #isRestoredHead(commit: string, fromId: string): Promise<boolean> {
    const { head } = this.#held.plan
    if (!head?.revision || head.id === fromId) return false
    return (await this.repository.changes(head.revision.commit, commit)).length === 0
  }

  async #reset(reporter: Reporter): Promise<void> {
    const { head, writing } = this.#held.plan
    if (this.hasAbandonedWriter) await this.#moveOn(reporter)
    if (!head?.revision) return
    const { revision } = head
    // All that was in it has been saved, so one that git cannot restore is made again, unless it is the last copy.
    const rebuild = async (error: Error): Promise<void> => {
      if (!(await this.repository.canRestore(revision))) throw error
      warn(reporter, [
        `The sandbox could not be restored, so it is made anew, without its ignored files: ${error.message}`,
      ])
      await this.#create(reporter, revision)
    }
    await reporter.durable()
    if (!(await this.checkout.exists())) await this.#create(reporter, revision)
    else if (writing) await this.checkout.restore(revision, this.#saved?.captured).catch(rebuild)
    if (writing) reporter.send({ type: 'SANDBOX', writing: false })
    this.#saved = {}
  }

  /**
   * Gives the sandbox a new path. A plan that travels gets one whenever a sandbox is made or removed, so the
   * journal only ever names the latest, and the stale ones that other machines still have are never looked at.
   */
  async #moveOn(reporter: Reporter): Promise<void> {
    const generation = this.#held.plan.checkout.generation + 1
    reporter.send({ type: 'SANDBOX', checkout: { generation, setUp: false } })
    await reporter.durable()
    this.hasAbandonedWriter = false
    await this.#erase().catch(() => {})
  }

  /** A scratch folder does not travel, so a machine that has none starts one, with the action's `setup`. */
  #needsNewScratch(): boolean {
    const { plan, history } = this.#held
    if (!history.definition.action.setup || !isPortable(this.#services, plan)) return false
    return !existsSync(sandboxOf(this.#services.dataDir, plan))
  }

  async #create(reporter: Reporter, revision: Revision): Promise<void> {
    const { plan } = this.#held
    if (isPortable(this.#services, plan)) await this.#moveOn(reporter)
    else if (plan.checkout.setUp) reporter.send({ type: 'SANDBOX', checkout: { ...plan.checkout, setUp: false } })
    await reporter.durable()
    warn(reporter, (await this.checkout.create(revision, await projectOf(this.#services, plan))).warnings)
  }

  async #remove(): Promise<void> {
    const { plan } = this.#held
    // A child's are copies of its parent's, or what its own setup made.
    const ignored = plan.project && !plan.parent ? await this.checkout.ignoredPaths().catch(() => []) : []
    await this.#erase()
    if (ignored.length > 0) warn(this.#held, [`Removed with the sandbox, as git ignores them: ${listPaths(ignored)}.`])
    const generation = plan.checkout.generation + (isPortable(this.#services, plan) ? 1 : 0)
    if (plan.writing) this.#held.send({ type: 'SANDBOX', writing: false, checkout: { generation, setUp: false } })
  }

  async #erase(): Promise<void> {
    const folder = sandboxesOf(this.#services.dataDir, this.#held.plan.id)
    this.#checkout = undefined
    if (existsSync(folder)) await removeTree(folder)
  }
}
