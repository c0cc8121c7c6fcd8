import { existsSync } from 'node:fs'
import { rm } from 'node:fs/promises'
import type { Unstamped } from '../../machines/events.ts'
import type { Revision } from '../../machines/files.ts'
import { isAtRest, isFinal } from '../../machines/plan.ts'
import { filesIn, sandboxesOf, sandboxOf } from '../../store/folders.ts'
import { Checkout, Repository } from '../../store/git/index.ts'
import type { Services } from '../services.ts'
import { projectOf, repositoryOf, travels } from './files.ts'
import type { HeldPlan } from './held-plan.ts'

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
  isHaunted = false

  readonly #services: Services
  readonly #held: HeldPlan
  #repository: Repository | undefined
  #checkout: Checkout | undefined
  /** Nothing has run here since the files were last saved or restored. */
  #isSaved = false

  constructor(services: Services, held: HeldPlan) {
    this.#services = services
    this.#held = held
  }

  get repository(): Repository {
    return (this.#repository ??= repositoryOf(this.#services, this.#held.plan))
  }

  get checkout(): Checkout {
    const folder = sandboxOf(this.#services.dataDir, this.#held.plan)
    if (this.#checkout?.path !== filesIn(folder)) this.#checkout = new Checkout(this.repository, folder)
    return this.#checkout
  }

  /** Checkpoints whatever is unsaved: as `partial` if it is of our making, and as `manual` if a person did it. */
  async save(reporter: Reporter = this.#held, keep = false): Promise<void> {
    const { writing, head } = this.#held.plan
    const from = writing?.from ?? head
    if (!from?.revision || this.#isSaved || !(await this.#isUsable(from.revision))) return

    const label = writing ? 'Left unfinished' : 'Edited by hand'
    const { commit, warnings } = await this.checkout.capture(from.revision.commit, label)
    warn(reporter, warnings)
    if (commit !== from.revision.commit && !(await this.#isRestoredHead(commit, from.id))) {
      const place = { kind: writing ? 'partial' : 'manual', stepIndex: writing?.stepIndex ?? null, label } as const
      const files = { parentId: from.id, revision: { ...from.revision, commit }, conflicts: from.conflicts }
      reporter.send({ type: 'CHECKPOINT', checkpoint: { ...place, ...files }, keep })
      await reporter.durable()
    }
    this.#isSaved = true
  }

  /** Edits made by hand are checkpointed before any event acts on the sandbox. */
  async saveEdits(): Promise<void> {
    const { plan } = this.#held
    if (!isAtRest(plan) || isFinal(plan) || !plan.head?.revision) return
    await this.#held.claim()
    await this.save()
  }

  /** Makes what a running step has written so far a live checkpoint. */
  async keepProgress(reporter: Reporter): Promise<void> {
    await this.save(reporter, true)
    this.#isSaved = false
  }

  /** Saves what is there, and makes the sandbox hold the last live checkpoint, ready to be worked in. */
  async open(reporter: Reporter, keep?: boolean): Promise<void> {
    await this.save(reporter)
    await this.#reset(reporter)
    this.#isSaved = false
    if (this.#held.plan.project) reporter.send({ type: 'SANDBOX', writing: true, keep })
    else if (this.#needsNewScratch()) await this.#moveOn(reporter)
  }

  /** Leaves the files as the plan's state says they are. What cannot be done now is left for the next command. */
  async tidy(): Promise<void> {
    const held = this.#held
    await held.durable()
    try {
      if (held.plan.writing) await this.save()
      if (isFinal(held.plan) || (!held.plan.head && held.plan.writing)) await this.#remove()
      else if (held.plan.writing || this.isHaunted) await this.#reset(held)
    } catch (error) {
      if (held.failure) throw held.failure
      held.send({ type: 'WARN', message: `The sandbox could not be put in order: ${(error as Error).message}` })
    }
    await held.durable()
  }

  async #isUsable(revision: Revision): Promise<boolean> {
    return (await this.checkout.exists()) && (this.#held.plan.writing === null || this.repository.canRestore(revision))
  }

  /** A crash can come between restoring the head's files and journaling that. */
  async #isRestoredHead(commit: string, fromId: string): Promise<boolean> {
    const { head } = this.#held.plan
    if (!head?.revision || head.id === fromId) return false
    return (await this.repository.changes(head.revision.commit, commit)).length === 0
  }

  async #reset(reporter: Reporter): Promise<void> {
    const { head, writing } = this.#held.plan
    if (this.isHaunted) await this.#moveOn(reporter)
    if (!head?.revision) return
    const { revision } = head
    // All that was in it has been saved, so a sandbox that git cannot restore is simply made again.
    const create = (): Promise<void> => this.#create(reporter, revision)
    await reporter.durable()
    if (!(await this.checkout.exists())) await create()
    else if (writing) await this.checkout.restore(revision).catch(create)
    if (writing) reporter.send({ type: 'SANDBOX', writing: false })
    this.#isSaved = true
  }

  /**
   * Gives the sandbox a new path. A plan that travels gets one whenever a sandbox is made or removed, so the
   * journal only ever names the latest, and the stale ones that other machines still have are never looked at.
   */
  async #moveOn(reporter: Reporter): Promise<void> {
    const generation = this.#held.plan.checkout.generation + 1
    reporter.send({ type: 'SANDBOX', checkout: { generation, setUp: false } })
    await reporter.durable()
    this.isHaunted = false
    await this.#erase().catch(() => {})
  }

  /** A scratch folder does not travel, so a machine that has none starts one, with the action's `setup`. */
  #needsNewScratch(): boolean {
    const { plan, history } = this.#held
    if (!history.definition.action.setup || !travels(this.#services, plan)) return false
    return !existsSync(sandboxOf(this.#services.dataDir, plan))
  }

  async #create(reporter: Reporter, revision: Revision): Promise<void> {
    const { plan } = this.#held
    if (travels(this.#services, plan)) await this.#moveOn(reporter)
    else if (plan.checkout.setUp) reporter.send({ type: 'SANDBOX', checkout: { ...plan.checkout, setUp: false } })
    await reporter.durable()
    warn(reporter, (await this.checkout.create(revision, await projectOf(this.#services, plan))).warnings)
  }

  async #remove(): Promise<void> {
    await this.#erase()
    const { plan } = this.#held
    const generation = plan.checkout.generation + (travels(this.#services, plan) ? 1 : 0)
    if (plan.writing) this.#held.send({ type: 'SANDBOX', writing: false, checkout: { generation, setUp: false } })
  }

  async #erase(): Promise<void> {
    const folder = sandboxesOf(this.#services.dataDir, this.#held.plan.id)
    this.#checkout = undefined
    if (existsSync(folder)) await rm(folder, { recursive: true, force: true, maxRetries: 3 })
  }
}
