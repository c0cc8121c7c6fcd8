import { existsSync } from 'node:fs'
import { join } from 'node:path'
import type { Revision } from '../../machines/model/files.ts'
import { listPaths } from '../../machines/model/paths.ts'
import { isAtRest, isFinal } from '../../machines/model/plan.ts'
import { asideOf, filesIn, sandboxesOf, sandboxOf } from '../../store/folders.ts'
import { Checkout, type Repository, removeLargeTree, removeTree } from '../../store/git/index.ts'
import { masked } from '../../store/secrets.ts'
import { isPortable, projectOf, repositoryOf } from '../plans/files.ts'
import { MANIFESTS, matchPaths } from '../plans/patterns.ts'
import type { Services } from '../services.ts'
import { CallFiles, undoOpenCall } from './calls/files.ts'
import { type OwnedPlan, type Reporter, warn } from './owned-plan.ts'

interface SaveOptions {
  keep?: boolean
  isLeaving?: boolean
  canWait?: boolean
  isInUse?: boolean
  labelOf?: (from: string, to: string) => string | Promise<string>
}

/** The one way to an owned plan's files. It keeps them in step with the journal, by saying what it will write before it writes. */
export class Workspace {
  /** A function that would not stop may still be writing here. */
  hasAbandonedWriter = false

  readonly #services: Services
  readonly #planActor: OwnedPlan
  #repository: Repository | undefined
  #checkout: Checkout | undefined
  /** Set while nothing has run here since the files were saved or restored. `captured`: a commit of them all. */
  #saved: { captured?: string } | undefined
  #isSealed = false

  constructor(services: Services, planActor: OwnedPlan) {
    this.#services = services
    this.#planActor = planActor
  }

  get repository(): Repository {
    return (this.#repository ??= repositoryOf(this.#services, this.#planActor.plan))
  }

  get checkout(): Checkout {
    const { plan } = this.#planActor
    const folder = sandboxOf(this.#services.dataDir, plan)
    if (this.#checkout?.path !== filesIn(folder, plan)) {
      this.#checkout = new Checkout(this.repository, folder, plan.project?.folder)
    }
    return this.#checkout
  }

  /**
   * Checkpoints whatever is unsaved: as `manual` if a person did it in time, and otherwise as `partial`.
   * `canWait`: nothing depends on it yet, so a failure is left for the next command.
   * `isInUse`: a program is still at work there.
   * `labelOf` names the checkpoint, given the commits that it lies between.
   */
  async save(
    reporter: Reporter = this.#planActor,
    { keep = false, isLeaving = false, canWait = false, isInUse = false, labelOf }: SaveOptions = {},
  ): Promise<void> {
    const { writing, head, state } = this.#planActor.plan
    const from = writing?.from ?? head
    if (!from?.revision || this.#saved || !(await this.checkout.exists())) return
    await undoOpenCall(this.checkout, writing?.keep ? from : undefined)
    const isLate = !writing && (this.#isSealed || state === 'applied')
    const isPartial = writing !== null || isLate
    const label = writing ? 'Left unfinished' : isLate ? 'Edited during apply' : 'Edited by hand'
    // Files that the plan goes on from must be checkpointed whole. Those that it leaves behind must not stop it.
    const { commit, warnings } = await (isLeaving || (isPartial && !keep)
      ? this.#salvage(from.revision, label, canWait)
      : this.checkout[isInUse ? 'captureInUse' : 'capture'](from.revision.commit, label))
    warn(reporter, warnings)
    await this.noteChange(reporter, from.revision.commit, commit)
    if (commit !== from.revision.commit && !(await this.#isRestoredHead(commit, from.id))) {
      if (isLate) this.#disownEdits(reporter)
      const named = (await labelOf?.(from.revision.commit, commit)) ?? label
      const place = {
        kind: isPartial ? 'partial' : 'manual',
        stepIndex: writing?.stepIndex ?? null,
        label: named,
      } as const
      const files = { parentId: from.id, revision: { ...from.revision, commit }, conflicts: from.conflicts }
      reporter.send({ type: 'CHECKPOINT', checkpoint: { ...place, ...files }, keep })
      await reporter.durable()
    }
    this.#saved = warnings.length === 0 ? { captured: commit } : {}
  }

  /** Whoever changed a lock file may have installed it too, and taking the file back would not undo that. */
  async noteChange(reporter: Reporter, from: string, to: string): Promise<void> {
    if (!this.#planActor.plan.checkout.setUp || !(await this.changesSetupInputs(from, to))) return
    reporter.send({ type: 'SANDBOX', checkout: { ...this.#planActor.plan.checkout, setUp: false } })
  }

  async changesSetupInputs(from: string, to: string): Promise<boolean> {
    const { plan, history } = this.#planActor
    const { setup } = history.definition.action
    if (!setup || from === to) return false
    const changes = await this.repository.changes(from, to)
    return (await matchPaths(changes, setup.inputs ?? MANIFESTS, plan)).length > 0
  }

  /** Edits made by hand are checkpointed before any event acts on the sandbox. `isLeaving`: one that undoes them. */
  async saveEdits(options: Omit<SaveOptions, 'keep'> = {}): Promise<void> {
    const { plan } = this.#planActor
    if (!isAtRest(plan) || isFinal(plan) || !plan.head?.revision) return
    await this.#planActor.claim()
    await this.save(this.#planActor, options)
  }

  /** Makes what a running step has written so far a live checkpoint. */
  async keepProgress(reporter: Reporter): Promise<void> {
    await this.save(reporter, { keep: true })
    this.#saved = undefined
  }

  /** Keeps what has been written since `open` as a checkpoint that is not live. Gives its id, if there was anything. */
  async preserve(reporter: Reporter, label: string): Promise<string | undefined> {
    const latest = (): string | undefined => this.#planActor.plan.writing?.from.id
    const before = latest()
    await this.save(reporter, { labelOf: () => label })
    this.#saved = undefined
    return latest() === before ? undefined : latest()
  }

  /** Makes the sandbox of a plan at rest, if this machine has none. */
  async ensure(): Promise<void> {
    if (await this.checkout.exists()) return
    await this.#planActor.claim()
    await this.#reset(this.#planActor)
  }

  /** Undefined with no project. */
  async beginCall(reporter: Reporter, label: string): Promise<CallFiles | undefined> {
    const { head } = this.#planActor.plan
    if (!head?.revision) return undefined
    const take = async (from: string): Promise<string> => {
      const { commit, warnings } = await this.checkout.capture(from, label)
      warn(
        reporter,
        warnings.filter((warning) => !this.#planActor.warnings.includes(warning)),
      )
      await this.noteChange(reporter, from, commit)
      return commit
    }
    return CallFiles.begin(this.checkout, head.id, head.revision, take)
  }

  /** Takes back, unsaved, what a running step has written since the last live checkpoint. */
  async putBack(): Promise<void> {
    const revision = this.#planActor.plan.head?.revision
    if (revision) await this.checkout.restore(revision)
  }

  /** Makes the sandbox hold other files than the plan's, for an undo. Nothing that is written there then is kept. */
  async visit(reporter: Reporter, revision: Revision): Promise<void> {
    await this.save(reporter, { isLeaving: true })
    if (this.hasAbandonedWriter) await this.#moveOn(reporter)
    reporter.send({ type: 'SANDBOX', writing: true })
    await reporter.durable()
    this.#saved = {}
    await ((await this.checkout.exists()) ? this.checkout.restore(revision) : this.#create(reporter, revision))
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
    if (this.#planActor.plan.project) reporter.send({ type: 'SANDBOX', writing: true, keep })
    else if (this.#needsNewScratch()) await this.#moveOn(reporter)
  }

  /** Leaves the files as the plan's state says they are. What cannot be done now is left for the next command. */
  async tidy(): Promise<void> {
    const planActor = this.#planActor
    await planActor.durable()
    try {
      if (planActor.plan.writing || isFinal(planActor.plan))
        await this.save(planActor, { isLeaving: true, canWait: true })
      if (isFinal(planActor.plan) || (!planActor.plan.head && planActor.plan.writing && !planActor.plan.undoing))
        await this.#remove()
      else if (planActor.plan.writing || this.hasAbandonedWriter) await this.#reset(planActor)
    } catch (error) {
      if (planActor.failure) throw planActor.failure
      const message = masked(`The sandbox could not be put in order: ${(error as Error).message}`)
      if (!planActor.warnings.includes(message)) warn(planActor, [message])
      // It may hold unsaved work, which `gc` must not take for a leftover.
      if (isFinal(planActor.plan)) planActor.send({ type: 'SANDBOX', writing: true })
    }
    await planActor.durable()
  }

  /** Captures what can be captured, and sets the rest aside. */
  async #salvage(from: Revision, label: string, canWait: boolean): ReturnType<Checkout['capture']> {
    const { dataDir, stamp } = this.#services
    const aside = join(asideOf(dataDir, this.#planActor.plan.id), stamp().id)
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
    const listing = this.#services.planCommandLine(this.#planActor.plan.id)('checkpoints')
    warn(reporter, [`The sandbox was edited after apply began. That is checkpointed, and not applied. See ${listing}`])
    reporter.send({ type: 'SANDBOX', writing: true })
  }

  /** A crash can come between restoring the head's files and journaling that. */
  async #isRestoredHead(commit: string, fromId: string): Promise<boolean> {
    const { head } = this.#planActor.plan
    if (!head?.revision || head.id === fromId) return false
    return (await this.repository.changes(head.revision.commit, commit)).length === 0
  }

  async #reset(reporter: Reporter): Promise<void> {
    const { head, writing } = this.#planActor.plan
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
   * Gives the sandbox a new path. A portable plan gets one whenever a sandbox is made or removed, so the
   * journal only ever names the latest, and the stale ones that other machines still have are never looked at.
   */
  async #moveOn(reporter: Reporter): Promise<void> {
    const generation = this.#planActor.plan.checkout.generation + 1
    reporter.send({ type: 'SANDBOX', checkout: { generation, setUp: false } })
    await reporter.durable()
    this.hasAbandonedWriter = false
    await this.#erase().catch(() => {})
  }

  /** A scratch folder does not travel, so a machine that has none starts one, with the action's `setup`. */
  #needsNewScratch(): boolean {
    const { plan, history } = this.#planActor
    if (!history.definition.action.setup || !isPortable(this.#services, plan)) return false
    return !existsSync(sandboxOf(this.#services.dataDir, plan))
  }

  async #create(reporter: Reporter, revision: Revision): Promise<void> {
    const { plan } = this.#planActor
    if (isPortable(this.#services, plan)) await this.#moveOn(reporter)
    else if (plan.checkout.setUp) reporter.send({ type: 'SANDBOX', checkout: { ...plan.checkout, setUp: false } })
    await reporter.durable()
    warn(reporter, (await this.checkout.create(revision, await projectOf(this.#services, plan))).warnings)
  }

  async #remove(): Promise<void> {
    const { plan } = this.#planActor
    // A child's are copies of its parent's, or what its own setup made.
    const ignored =
      plan.project && !plan.parent ? await this.checkout.ignoredPaths(this.#saved?.captured).catch(() => []) : []
    await this.#erase()
    if (ignored.length > 0)
      warn(this.#planActor, [`Removed with the sandbox, as git ignores them: ${listPaths(ignored)}.`])
    const generation = plan.checkout.generation + (isPortable(this.#services, plan) ? 1 : 0)
    if (plan.writing) this.#planActor.send({ type: 'SANDBOX', writing: false, checkout: { generation, setUp: false } })
  }

  async #erase(): Promise<void> {
    const folder = sandboxesOf(this.#services.dataDir, this.#planActor.plan.id)
    this.#checkout = undefined
    if (existsSync(folder)) await (this.#planActor.plan.project ? removeLargeTree : removeTree)(folder)
  }
}
