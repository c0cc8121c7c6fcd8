import { UNDO } from '../../machines/model/action.ts'
import type { PlanCommand } from '../../machines/model/command.ts'
import { PlanchartError } from '../../machines/model/errors.ts'
import type { Change } from '../../machines/model/files.ts'
import type { History } from '../../machines/model/history.ts'
import { type ApplyRequest, isFinal, type Plan, positionOf } from '../../machines/model/plan.ts'
import { DEFAULT_PROFILE } from '../../machines/model/profiles.ts'
import { isHeldForApproval } from '../../machines/model/waits.ts'
import { nextMove, unattendedCommand } from '../../machines/plan/moves.ts'
import { accepts } from '../../machines/plan/snapshot.ts'
import type { Entry } from '../../store/journal.ts'
import { insert } from '../plans/create.ts'
import { projectOf, repositoryOf } from '../plans/files.ts'
import { checkLanding } from '../plans/landing.ts'
import { defineUndo, REVERT_STEP, undoStep, undosLeft } from '../plans/undo-plan.ts'
import { refuseLackedActors } from '../runtime/going-back.ts'
import type { Result } from '../runtime/owner.ts'
import type { PlanRouter } from '../runtime/router.ts'
import type { Services } from '../services.ts'
import type { LandingOptions } from './apply.ts'

export interface UndoOptions {
  /** Approve the undos, and apply the result: in the usual way, or in this one. */
  apply?: boolean | LandingOptions
  /** With false, only the files are taken back. */
  undo?: boolean
  /** With false, a validation that fails is only a warning, as it has to be if the plan was what made it pass. */
  validate?: boolean
  /** With false, the new plan is only made. */
  execute?: boolean
}

type Request = Omit<UndoOptions, 'apply'> & { apply?: ApplyRequest }

function refuse(message: string): never {
  throw new PlanchartError('ILLEGAL_STATE', message)
}

/** One call of `plan.undo()`. */
class Undoer {
  readonly #services: Services
  readonly #router: PlanRouter
  readonly #request: Request
  readonly #warnings: string[] = []

  constructor(services: Services, router: PlanRouter, request: Request) {
    this.#services = services
    this.#router = router
    this.#request = request
  }

  async run(named: Entry): Promise<Result> {
    const { apply, execute = true } = this.#request
    // An undo that has not landed stands for its source, so that the command can be repeated on the newest plan.
    const sourceId = named.body.state === 'applied' ? undefined : named.body.undoOf?.planId
    const source = sourceId ? await this.#router.read(sourceId) : named
    this.#assertApplied(source.body)
    if (apply) await checkLanding(this.#services, apply, { ...source.body, applied: null })
    const entry = await this.#planFor(source)
    return { entry: execute ? await this.#carryOn(entry) : entry, warnings: this.#warnings }
  }

  #assertApplied(plan: Plan): void {
    if (accepts(plan, 'TAKE_BACK')) return
    const { planCommandLine } = this.#services
    if (plan.parent) {
      refuse(
        `Plan ${plan.id} is a child, and is undone with its parent. Next: ${planCommandLine(plan.parent.planId)('undo')}`,
      )
    }
    const advice = isFinal(plan) ? '' : ` Next: ${planCommandLine(plan.id)('cancel')}`
    refuse(`Plan ${plan.id} is in ${positionOf(plan)}, and only one that has been applied can be undone.${advice}`)
  }

  async #perform(planId: string, command: PlanCommand): Promise<Entry> {
    const { entry, warnings } = await this.#router.perform(planId, command)
    this.#warnings.push(...warnings)
    return entry
  }

  /** The undo that is under way, unless less is asked for now than it would do; or else a new one. */
  async #planFor(source: Entry): Promise<Entry> {
    const { journal } = this.#services
    const { undo, validate } = this.#request
    const { undoPlanId } = source.body
    const earlier = undoPlanId === undefined ? undefined : await journal.find(undoPlanId)
    if (earlier && !isFinal(earlier.body)) {
      const { line } = await journal.history(earlier)
      const hasUndos = line.steps.slice(earlier.body.nextStep).some(({ actor }) => actor === UNDO)
      const doesMore = (undo === false && hasUndos) || (validate === false && !earlier.body.undoOf?.isLenient)
      if (!doesMore) return this.#router.read(earlier.id)
      await this.#perform(earlier.id, { name: 'cancel', reason: 'Another undo has taken its place.' })
      this.#warnings.push(`Plan ${earlier.id} was undoing it with other options, and has been cancelled.`)
    }
    const { state, applied, undoPlanId: redoneBy } = earlier?.body ?? {}
    const isUndone = state === 'applied' && !applied?.filesLeftOut && redoneBy === undefined
    const entry = await this.#make(source, isUndone ? earlier?.id : undefined)
    await this.#perform(source.id, { name: 'take back', planId: entry.id })
    return entry
  }

  async #make(entry: Entry, undoneBy: string | undefined): Promise<Entry> {
    const services = this.#services
    const { body: source } = entry
    const history = await services.journal.history(entry)
    const left = await undosLeft(services, source, history)
    const undos = this.#request.undo === false ? [] : left
    await refuseLackedActors(services, undos)
    const change = undoneBy === undefined ? await this.#changeToTakeBack(entry, history) : undefined
    const why = change ? undefined : whyNoFiles(source, undoneBy)
    if (why && undos.length === 0) refuse(`Plan ${source.id} has nothing to undo. ${why}`)
    if (why && source.applied?.filesChanged) this.#warnings.push(`No file is taken back. ${why}`)
    if (left.length > undos.length) {
      const later = services.planCommandLine(source.id)('undo')
      this.#warnings.push(`What plan ${source.id} did outside the sandbox stays. To undo that later: ${later}`)
    }

    const steps = [...(change ? [REVERT_STEP] : []), ...(undos.length > 0 ? [undoStep(undos)] : [])]
    const isLenient = this.#request.validate === false
    const { actionFile, labels, guards, confined } = source
    const blueprint = {
      definition: defineUndo(source, history.definition, steps, isLenient),
      project: source.project && { ...source.project, base: undefined },
      profile: await services.catalog.profiles.choose(DEFAULT_PROFILE),
      undoOf: { planId: source.id, change, isLenient },
      parent: null,
      actionFile,
      labels,
      guards,
      confined,
    }
    // By its key, a call that comes after a crash or at the same moment finds the same plan.
    const made = await insert(services, blueprint, `undo ${source.id} ${source.undoPlanId ?? ''}`.trimEnd())
    if (change) await repositoryOf(services, made.body).keep([{ base: change.before, commit: change.after }])
    return made
  }

  /** Undefined if the project holds nothing of it. */
  async #changeToTakeBack(entry: Entry, history: History): Promise<Change | undefined> {
    const { body: plan } = entry
    if (!plan.project) return undefined
    const repository = repositoryOf(this.#services, plan)
    const { commit: now } = await repository.snapshot(await projectOf(this.#services, plan))
    const change = await changeOf(this.#services, entry, history)
    const reverted = change && (await repository.revert(change, now))
    return reverted && reverted.commit !== now ? change : undefined
  }

  /** As far as the request allows. Nothing but `apply` approves the undos, or writes to the project. */
  async #carryOn(found: Entry): Promise<Entry> {
    const { apply } = this.#request
    const goOn = ({ id, body: plan }: Entry): Promise<Entry> => {
      if (apply && nextMove(plan) === 'apply') return this.#perform(id, { name: 'apply', request: apply })
      return this.#perform(id, { ...unattendedCommand(plan), through: apply ? 'apply' : 'execute', apply })
    }
    if (!apply && (found.body.phase === 'apply' || nextMove(found.body) === 'apply')) return found
    const entry = await goOn(found)
    const { line } = await this.#services.journal.history(entry)
    const { body: plan } = entry
    if (!apply || !isHeldForApproval(plan) || line.steps.at(plan.nextStep)?.actor !== UNDO) return entry
    const verdict = { approved: true, by: null, reason: 'The undo was to be applied.', request: plan.requestId }
    const approved = await this.#perform(plan.id, { name: 'decide', ...verdict })
    return nextMove(approved.body) === 'apply' ? goOn(approved) : approved
  }
}

function whyNoFiles({ applied, project }: Plan, undoneBy: string | undefined): string {
  if (undoneBy !== undefined) return `Plan ${undoneBy} has undone it already.`
  if (!applied?.filesChanged) return 'It changed no files.'
  const gone = 'The project no longer holds its changes.'
  if (!applied.commit || !applied.branch) return gone
  const way = project?.remote ? 'merge that first' : 'switch to that first'
  return `${gone} They were committed to the branch ${applied.branch}: if they are only there, ${way}, or delete it.`
}

/** What an apply changed. The first release journaled only its commit, and with none the plan's own change stands in. */
async function changeOf(services: Services, entry: Entry, history: History): Promise<Change | undefined> {
  const { body: plan } = entry
  const repository = repositoryOf(services, plan)
  let journaled: Change | null | undefined
  for await (const page of services.journal.pages(entry)) {
    for (const event of page) if (event.type === 'plan.applied') journaled = event.files ?? event.change
  }
  if (!journaled && !plan.applied?.filesChanged) return undefined
  const { commit, filesLeftOut } = plan.applied ?? {}
  const [own] = history.ancestry()
  const candidates = [
    journaled ?? (commit && (await repository.changeIn(commit))),
    !filesLeftOut && own?.revision && { before: own.revision.base, after: own.revision.commit },
  ]
  for (const change of candidates) {
    if (change && (await repository.canRestore({ base: change.before, commit: change.after }))) return change
  }
  const way = commit ? ` Take its commit back with \`git revert ${commit}\`.` : ''
  throw new PlanchartError(
    'STORE_DAMAGED',
    `The files that plan ${plan.id} applied are gone from the data folder.${way}`,
  )
}

/** Makes the plan that takes an applied one back, or finds it, and carries it on. */
export function undo(services: Services, router: PlanRouter, named: Entry, request: Request): Promise<Result> {
  return new Undoer(services, router, request).run(named)
}
