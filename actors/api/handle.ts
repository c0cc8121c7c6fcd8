import type { PlanCommand, Reach } from '../../machines/model/command.ts'
import { PlanchartError } from '../../machines/model/errors.ts'
import type { History } from '../../machines/model/history.ts'
import type { JsonObject } from '../../machines/model/json.ts'
import { LIMITS } from '../../machines/model/limits.ts'
import { type ApplyRequest, isAtRest, isFinal, positionOf } from '../../machines/model/plan.ts'
import type { Move } from '../../machines/plan/moves.ts'
import type { Entry } from '../../store/journal.ts'
import { checkJson } from '../input/json.ts'
import { loadInput } from '../input/load.ts'
import type { StepInput } from '../input/types.ts'
import { versionConflict } from '../plans/capability.ts'
import { asCall } from '../plans/exclusively.ts'
import { openFamilyOf } from '../plans/family.ts'
import { checkoutOf, conflictsOf, cwdOf } from '../plans/files.ts'
import { reportUndo } from '../plans/undos.ts'
import { assertHasSandbox } from '../runtime/by-hand.ts'
import { assertAllowed } from '../runtime/commands.ts'
import { listedSteps, refuseUndone, undosOnTheWay } from '../runtime/going-back.ts'
import type { Result } from '../runtime/owner.ts'
import { type ApplyOptions, type LandingOptions, vetApply } from './apply.ts'
import { carryOn, executing } from './carry-on.ts'
import { findCheckpoint, publish } from './changes.ts'
import { type CorrectionImpact, findDecision, previewCorrection } from './decisions.ts'
import { type EditedSteps, editCommand } from './edit.ts'
import { fork } from './fork.ts'
import type { CorrectOptions, Outcome, ResumeOptions, RetryOptions, Reviewed, VerdictOptions } from './handle-types.ts'
import { PlanReader } from './reader.ts'
import { Rollback, type RollbackReport } from './rollback.ts'
import { type UndoOptions, undo } from './undo.ts'
import type { ProgramExit, ShellOptions } from './shell.ts'

/** Most calls have no options, and need not load the schemas. */
async function parseReach(options: Reach | undefined): Promise<Reach> {
  return options === undefined ? {} : (await loadInput()).parseOptions('reach', options)
}

/**
 * One plan. A method that starts work resolves when the plan is at rest, also if the work failed: look at `state`.
 * A call that is refused rejects with a `PlanchartError`, and changes nothing.
 */
export class PlanHandle<Value = unknown> extends PlanReader<Value> {
  /**
   * For a host that asks a person first. It rejects as the move itself would if that is not legal in this state,
   * and gives false if the move would have nothing to do.
   */
  async check(move: Move, options: RetryOptions & ApplyOptions = {}): Promise<boolean> {
    const { reload } = options
    const isOutdated = reload && (await this.#isOutdated())
    const { body: plan } = await this.read()
    if (move !== 'apply' || Object.keys(options).length === 0)
      return assertAllowed({ name: move, reload, isOutdated }, plan, this.services)
    const {
      expectCheckpoint: _,
      expectFiles: __,
      detach: ___,
      cwd,
      ...given
    } = (await loadInput()).parseOptions('apply', options)
    return assertAllowed({ name: move, request: await this.#vet(given, cwd) }, plan, this.services)
  }

  /** Chooses the steps, and stops. */
  strategize(): Promise<Outcome> {
    return this.#perform({ name: 'strategize' })
  }

  /** Runs the steps and validations in the sandbox, after choosing the steps if that is still to do. */
  async execute(options?: Reach): Promise<Outcome> {
    const reach = await parseReach(options)
    const command: PlanCommand = reach.through ? executing((await this.read()).body, reach) : { name: 'execute' }
    return this.#perform({ ...command, ...reach })
  }

  /** Merges the result into the project, wholly or not at all. */
  async apply(options: ApplyOptions & Reviewed & Pick<Reach, 'detach'> = {}): Promise<Outcome> {
    const { expectCheckpoint, expectFiles, detach, cwd, ...given } = (await loadInput()).parseOptions('apply', options)
    const request = await this.#vet(given, cwd)
    const expectedId =
      expectCheckpoint && findCheckpoint(this.services, this.id, await this.#history(), expectCheckpoint).checkpointId
    return this.#perform({ name: 'apply', request, expectedId, expectFiles, detach })
  }

  /**
   * Takes an applied plan back with a new plan, which it executes and gives. That one's steps are the inverse of what was
   * applied, and then the undos of this plan's steps, which wait for approval. Called again, it carries that plan on.
   */
  async undo(options: UndoOptions = {}): Promise<Outcome> {
    const request = (await loadInput()).parseOptions('undo', options)
    const { entry, warnings } = await asCall('undo the plan', async () =>
      undo(this.services, this.router, await this.read(), request),
    )
    return { ...(await this.viewOf(entry)), warnings }
  }

  /** Goes on from the first unfinished step after a failure, as a new attempt. */
  async retry(options: RetryOptions = {}): Promise<Outcome> {
    const { reload = false, fromStart = false, ...reach } = (await loadInput()).parseOptions('retry', options)
    const isOutdated = reload && (await this.#isOutdated())
    return this.#perform({ name: 'retry', reload, isOutdated, fromStart, ...reach })
  }

  /** Goes on from the first unfinished step after a pause, a crash or a failure. It approves a step that is held. */
  async resume(options?: ResumeOptions): Promise<Outcome> {
    return this.#perform({ name: 'resume', ...(options && (await loadInput()).parseOptions('resume', options)) })
  }

  /** Approves a held step or a `ctx.approval`, and carries the plan on if this process has its actors. */
  async approve(options: VerdictOptions = {}): Promise<Outcome> {
    const { by = null, ...rest } = (await loadInput()).parseOptions('approve', options)
    return this.#perform({ name: 'decide', approved: true, by, reason: null, ...rest })
  }

  /** A held step is dropped, and the plan waits for a command. A `ctx.approval` gets the verdict, and its step goes on. */
  async reject(options: VerdictOptions & { reason?: string } = {}): Promise<Outcome> {
    const { by = null, reason = null, ...rest } = (await loadInput()).parseOptions('reject', options)
    return this.#perform({ name: 'decide', approved: false, by, reason, ...rest })
  }

  /**
   * Stores a signal for a wait that is open, or for a later one. One `id` counts once, so a webhook may be delivered
   * twice. With `run`, a plan that was waiting for it is carried on here.
   */
  async signal(
    name: string,
    payload?: unknown,
    options: { id?: string | undefined; run?: boolean; mayApply?: boolean } = {},
  ): Promise<Outcome> {
    const input = await loadInput()
    const { id: signalId = null, run, mayApply } = input.parseOptions('signal', options)
    const signal = {
      signal: input.parseName(name),
      payload: checkJson(payload, 'payload', LIMITS.signalBytes),
      signalId,
    }
    const stored = await this.#perform({ name: 'signal', ...signal, mayApply })
    return run ? this.#perform({ name: 'wake' }) : stored
  }

  /**
   * For a plan that was found by its key: executes, resumes, retries or does nothing, as its state requires, and takes
   * up a mended action where it can. It approves no step, answers no question, and starts no apply of its own.
   */
  async carryOn(options?: Reach & { apply?: LandingOptions }): Promise<Outcome> {
    const reach = options === undefined ? {} : (await loadInput()).parseOptions('carryOn', options)
    return carryOn(this.services, this.router, await this.read(), reach, (entry) => this.viewOf(this.see(entry)))
  }

  /** Stops after the running step, or with `now` at once. With `keep`, what that step has written stays. */
  async pause(options: { now?: boolean; keep?: boolean } = {}): Promise<Outcome> {
    const { now = false, keep = false } = (await loadInput()).parseOptions('pause', options)
    return this.#perform({ name: 'pause', now, keep })
  }

  /** Takes files and state back to a checkpoint, or forward to a superseded one. `dryRun` only reports. */
  async rollback(
    checkpointId: string,
    options: { dryRun?: boolean; undo?: boolean } = {},
  ): Promise<Outcome & RollbackReport> {
    const { dryRun, undo } = (await loadInput()).parseOptions('rollback', options)
    const entry = await this.read()
    const history = await this.services.journal.history(entry)
    const target = findCheckpoint(this.services, this.id, history, checkpointId)
    refuseUndone(this.services, this.id, history, target.checkpointId)
    const undos = undo === false ? [] : await undosOnTheWay(this.services, entry.body, history, target.checkpointId)
    const rollback = new Rollback(this.services, entry.body, history, target, undos.map(reportUndo))
    const command = { name: 'rollback', checkpointId: target.checkpointId, undo } as const
    const outcome = await (dryRun ? this.#rehearse(command, entry) : this.#perform(command))
    const listing = 'list the files of the rollback'
    if (dryRun) return { ...outcome, ...(await asCall(listing, () => rollback.preview())) }
    try {
      return { ...outcome, ...(await asCall(listing, async () => rollback.review(await this.#history()))) }
    } catch (error) {
      // A rejection would say that nothing has changed.
      const warning = `The plan was rolled back, but this report names no files. ${(error as Error).message}`
      return { ...outcome, ...rollback.withChanges([]), warnings: [...outcome.warnings, warning] }
    }
  }

  /** Changes one decision. The plan then waits to choose its remaining steps again, with the guidance. */
  async correct(decisionId: string, options: CorrectOptions): Promise<Outcome & { impact: CorrectionImpact }> {
    const { dryRun, ...how } = (await loadInput()).parseOptions('correct', options)
    const decision = findDecision(this.services, this.id, await this.#history(), decisionId)
    const command = { name: 'correct', decisionId: decision.decisionId, ...how } as const
    const entry = await this.read()
    const impact = await previewCorrection(this.services, entry, command)
    return { ...(await (dryRun ? this.#rehearse(command, entry) : this.#perform(command))), impact }
  }

  /** Gives more steps to a plan that has finished its own, or has none. They wait for `execute`. */
  async addSteps(steps: readonly StepInput[]): Promise<Outcome> {
    const checked = (await loadInput()).parseSteps(steps, 'steps')
    if (checked.length === 0) throw new PlanchartError('INVALID_INPUT', 'steps must not be empty')
    return this.#giveWork({ name: 'extend', steps: checked })
  }

  /**
   * Replaces the steps that are still to run: with a list, with the text of one in YAML or JSON, or with a file's.
   * It starts no work. With `expect`, the `digest` from `unfinishedSteps`, it refuses if they have changed since.
   */
  async edit(steps: EditedSteps, options: { expect?: string } = {}): Promise<Outcome> {
    const { expect } = (await loadInput()).parseOptions('edit', options)
    return this.#perform(await editCommand(this.services, await this.read(), steps, expect))
  }

  /** Makes the sandbox of a plan that has no steps, and runs its `setup` but no validation. Then anything may write there. */
  async open(): Promise<Outcome> {
    const { body: plan } = await this.read()
    if (!plan.head && listedSteps((await this.#history()).definition)?.length !== 0)
      assertHasSandbox(plan, this.services)
    return this.#perform({ name: 'open' })
  }

  /** The project's folder in the sandbox, which is made from the last checkpoint if this machine has none. */
  async path(): Promise<{ path: string }> {
    const { body: plan } = await this.read()
    assertHasSandbox(plan, this.services)
    if (isAtRest(plan) && !(await checkoutOf(this.services, plan).exists())) await this.#perform({ name: 'open' })
    return { path: cwdOf(this.services.dataDir, (await this.read()).body) }
  }

  /**
   * Runs a program in the sandbox, by default the user's shell, on this process's terminal. Whenever the files have
   * changed and then been still, they are checkpointed. Any other call works meanwhile. Resolves when the program exits.
   */
  async shell(program?: readonly string[], options: ShellOptions = {}): Promise<Outcome & { program: ProgramExit }> {
    return (await import('./shell.ts')).shell(this.services, this, () => this.read(), program, options)
  }

  /** Checkpoints the sandbox as it is. If no file has changed, it makes a new one only to carry a `label`. */
  async checkpoint(options: { label?: string } = {}): Promise<Outcome> {
    return this.#perform({ name: 'checkpoint', ...(await loadInput()).parseOptions('checkpoint', options) })
  }

  /** Runs the validations on the sandbox as it is, once no step is left. It asks no actor for a fix, and never applies. */
  validate(): Promise<Outcome> {
    return this.#perform({ name: 'validate' })
  }

  /**
   * Adds guidance, which also answers a step's question. With `run`, the plan then goes on; and if it has no steps
   * left, the text is the prompt of a new one.
   */
  async prompt(text: string, options: { run?: boolean; request?: string; mayApply?: boolean } = {}): Promise<Outcome> {
    const input = await loadInput()
    const words = input.parseWords('text', text)
    const { run, request, mayApply } = input.parseOptions('prompt', options)
    if (!run) return this.#perform({ name: 'prompt', text: words, request })
    return this.#giveWork({ name: 'follow up', text: words, request, mayApply })
  }

  /** Makes a new plan that waits just after one of this plan's checkpoints, by default the last. Gives that plan. */
  async fork(checkpointId?: string): Promise<Outcome> {
    const source = await (checkpointId === undefined ? this.#saved() : this.read())
    const planId = await fork(this.services, source, checkpointId)
    const { entry, warnings } = await this.router.perform(planId, { name: 'adopt' })
    return { ...(await this.viewOf(entry)), warnings }
  }

  /** Puts the last checkpoint on a branch of the project, in any state. Doing it again moves that branch. */
  async branch(name: string, options: { message?: string } = {}): Promise<{ branch: string; commit: string }> {
    const input = await loadInput()
    const { message } = input.parseOptions('branch', options)
    const branch = input.parseWords('name', name)
    const entry = await this.#saved()
    return asCall('make the branch', () => publish(this.services, entry, branch, message))
  }

  /** Supersedes the strategy and every checkpoint, and waits to choose the steps again. */
  async replan(options: { reason?: string; undo?: boolean } = {}): Promise<Outcome> {
    return this.#perform({ name: 'replan', ...(await loadInput()).parseOptions('reason', options) })
  }

  /** Ends the plan for good. Its checkpoints stay. */
  async cancel(options: { reason?: string; undo?: boolean } = {}): Promise<Outcome> {
    return this.#perform({ name: 'cancel', ...(await loadInput()).parseOptions('reason', options) })
  }

  /** Merges the project's newer state into the sandbox. `conflicts` are the paths that now hold markers there. */
  async sync(): Promise<Outcome & { conflicts: string[] }> {
    const outcome = await this.#perform({ name: 'sync' })
    return { ...outcome, conflicts: await conflictsOf(this.services, (await this.read()).body) }
  }

  /** Attaches the host's own keys to `errorDetails`. No later failure or success removes them. */
  async updateErrorDetails(patch: Record<string, unknown>): Promise<Outcome> {
    const details = checkJson(patch, 'errorDetails', LIMITS.hostDetailsBytes)
    if (typeof details !== 'object' || details === null || Array.isArray(details)) {
      throw new PlanchartError('INVALID_INPUT', 'errorDetails must be an object')
    }
    return this.#perform({ name: 'annotate', details: details satisfies JsonObject })
  }

  /** A plan that starts with no steps first has to get to where it can be given one, and no further. */
  async #giveWork(command: PlanCommand): Promise<Outcome> {
    const isNew = ['strategize/queued', 'strategize/complete'].includes(positionOf((await this.read()).body))
    if (isNew && listedSteps((await this.#history()).definition)?.length === 0) {
      const started = await this.#perform({ name: 'execute', stop: true })
      const warning = 'The plan stopped before it could be given a step. Ask again when it has gone on.'
      if (started.state !== 'complete') return { ...started, warnings: [...started.warnings, warning] }
    }
    return this.#perform(command)
  }

  /** The plan, with the files as they are for its last checkpoint: edits made by hand included. */
  async #saved(): Promise<Entry> {
    const now = await this.read()
    return isAtRest(now.body) && !isFinal(now.body) ? (await this.router.perform(this.id, { name: 'save' })).entry : now
  }

  /** Whether it is paused, and began under another version of an actor. */
  async #isOutdated(): Promise<boolean> {
    const entry = await this.read()
    if (entry.body.state !== 'paused') return false
    return (await versionConflict(this.services, await openFamilyOf(this.services.store, entry))) !== undefined
  }

  #vet(request: ApplyRequest, cwd?: string): Promise<ApplyRequest> {
    return asCall('apply the plan', async () => vetApply(this.services, (await this.read()).body, request, cwd))
  }

  async #history(): Promise<History> {
    return this.services.journal.history(await this.read())
  }

  #perform(command: PlanCommand): Promise<Outcome> {
    return asCall(`${command.name} the plan`, () =>
      this.router.answer(this.id, command, (result) => this.#outcomeOf(result)),
    )
  }

  async #outcomeOf({ entry, warnings }: Result): Promise<Outcome> {
    return Object.assign(await this.viewOf(this.see(entry)), { warnings })
  }

  /** A dry run is refused just where the command would be. */
  async #rehearse(command: PlanCommand, entry: Entry): Promise<Outcome> {
    assertAllowed(command, entry.body, this.services)
    return { ...(await this.viewOf(entry)), warnings: [] }
  }
}
