import { stat } from 'node:fs/promises'
import { join, resolve } from 'node:path'
import type { Action, Step } from '../../machines/model/action.ts'
import { PlanchartError, WorkError } from '../../machines/model/errors.ts'
import type { Revision } from '../../machines/model/files.ts'
import type { Invariant } from '../../machines/model/invariants.ts'
import { isAtRest, isFinal, type Phase, type Plan, type State } from '../../machines/model/plan.ts'
import { BUILTIN_PROFILES } from '../../machines/model/profiles.ts'
import { writeArchive } from '../../store/archive/file.ts'
import { type ArchiveRecord, type Contents, packRecords } from '../../store/archive/records.ts'
import { filesIn, sandboxOf } from '../../store/folders.ts'
import { entryAt, namesIn } from '../../store/git/disk.ts'
import { newLargeFiles } from '../../store/git/large-files.ts'
import { listPaths, toRaw } from '../../store/git/paths.ts'
import type { Entry } from '../../store/journal.ts'
import { exclusively } from '../plans/exclusively.ts'
import { currentCommit, repositoryOf } from '../plans/files.ts'
import type { PlanRouter } from '../runtime/router.ts'
import type { Services } from '../services.ts'
import { lostCheckpoints } from './checkpoints.ts'
import { type ExportOptions, parseExportOptions, parseFile } from './options.ts'
import { isDamage, survey } from './survey.ts'
import { readUnfinishedOutputs } from './unfinished-outputs.ts'

export interface PlanSummary {
  planId: string
  action: string
  phase: Phase
  state: State
}

export interface ExportReport {
  file: string
  bytes: number
  plans: PlanSummary[]
  /** Whatever was left out. */
  warnings: string[]
}

export function summaryOf({ id, action, phase, state }: Plan): PlanSummary {
  return { planId: id, action, phase, state }
}

function actorsNamedIn(action: Action, planned: Step[] = []): string[] {
  const ofSteps = [...action.steps, ...planned].map(({ actor }) => actor)
  return [action.strategyActor, action.executionActor, action.fixActor, ...ofSteps].filter((name) => name !== undefined)
}

/** One run of `export`. */
class Exporter {
  readonly plans: Plan[] = []
  readonly warnings: string[] = []
  readonly #actorNames = new Set<string>()
  readonly #services: Services
  readonly #router: PlanRouter

  constructor(services: Services, router: PlanRouter) {
    this.#services = services
    this.#router = router
  }

  /** A plan that cannot go is an error if it was named. Otherwise it must not keep the others from being saved. */
  async *records(named: readonly string[] | undefined): AsyncGenerator<ArchiveRecord> {
    const leaveOut = (error: unknown): Entry[] => {
      if (named || !(isDamage(error) || (error as PlanchartError).code === 'ILLEGAL_STATE')) throw error
      this.warnings.push(`Left out: ${(error as Error).message}`)
      return []
    }
    const { trees, unreadable } = await survey(this.#services, named)
    for (const message of unreadable.values()) leaveOut(new PlanchartError('STORE_DAMAGED', message))
    for (const tree of trees) {
      const ready = await Promise.all(tree.map(({ id }) => this.#prepare(id))).catch(leaveOut)
      for (const entry of ready) yield* this.#recordsOf(entry)
    }
    yield ['catalog', await this.#catalog()]
  }

  /** Whatever can refuse a plan comes here, before any of it is written. */
  async #prepare(planId: string): Promise<Entry> {
    const { journal, planCommandLine, dataDir } = this.#services
    const entry = await journal.read(planId)
    const { body: plan } = entry
    if (plan.applyIntent) {
      const advice = `Let it finish, or if it was cut short, run ${planCommandLine(planId)('resume')}`
      throw new PlanchartError('ILLEGAL_STATE', `Plan ${planId} is half-way through writing to its project. ${advice}`)
    }
    const { definition, line } = await journal.history(entry)
    for (const name of actorsNamedIn(definition.action, line.steps.slice())) this.#actorNames.add(name)
    if (plan.project) return this.#withEdits(entry)
    const scratch = filesIn(sandboxOf(dataDir, plan))
    if (!isFinal(plan) && (await namesIn(scratch)).length > 0) {
      this.warnings.push(`Plan ${planId} has no project, so the files in ${scratch} are not in the archive.`)
    }
    return entry
  }

  /** Edits made by hand travel as a checkpoint. It is taken here too, so that both copies have one history. */
  async #withEdits(entry: Entry): Promise<Entry> {
    const { id, body: plan } = entry
    const warning = `What is unsaved in the sandbox of plan ${id} is not in the archive`
    if (isAtRest(plan) && plan.writing) this.warnings.push(`${warning}.`)
    try {
      if ((await currentCommit(this.#services, plan)) === plan.head?.revision?.commit) return entry
      return (await this.#router.perform(id, { name: 'save' })).entry
    } catch (error) {
      if (!(error instanceof WorkError) && (error as PlanchartError).code !== 'PLAN_OWNED') throw error
      this.warnings.push(`${warning}: ${(error as Error).message}`)
      return entry
    }
  }

  async *#recordsOf(entry: Entry): AsyncGenerator<ArchiveRecord> {
    const { journal, logs, fault, dataDir } = this.#services
    const { key, sequence, body } = entry
    const outputs = body.hasUndos && (await readUnfinishedOutputs(dataDir, body, await journal.history(entry)))
    yield ['plan', { key, sequence, body, outputs }]
    let applied: Revision | undefined
    for await (const page of journal.pages(entry)) {
      for (const event of page) {
        const change = event.type === 'plan.applied' && (event.files ?? (!body.project?.remote && event.change))
        if (change) applied = { base: change.before, commit: change.after }
        yield ['event', event]
      }
    }
    if (body.project && body.hasCheckpoint) yield* packRecords(await this.#pack(entry, applied))
    for await (const line of logs.read(entry.id)) yield ['log', line]
    this.plans.push(body)
    await fault('export.wrote-plan')
  }

  /** `applied` is the project, or the branch, before and after the apply. A remote keeps those itself. */
  async #pack(entry: Entry, applied: Revision | undefined): Promise<Buffer> {
    const repository = repositoryOf(this.#services, entry.body)
    const history = await this.#services.journal.history(entry)
    const lost = await lostCheckpoints(repository, history)
    if (lost.size > 0) this.warnings.push(`Plan ${entry.id} has lost the files of ${lost.size} of its checkpoints.`)
    const whole = [...history.checkpoints.values()].filter(({ checkpointId }) => !lost.has(checkpointId))
    const revisions = whole.flatMap(({ revision }) => revision ?? [])
    const large = entry.body.state === 'applied' ? [] : await newLargeFiles(repository.store, revisions)
    if (large.length > 0) {
      const remedy = `Copy ${join(repository.store.path, 'lfs', 'objects')} into .git/lfs of the other clone before you import.`
      this.warnings.push(
        `Plan ${entry.id} needs Git LFS objects that are not in the archive: ${listPaths(large.map(toRaw))}. ${remedy}`,
      )
    }
    if (applied && (await repository.canRestore(applied))) revisions.push(applied)
    else if (applied)
      this.warnings.push(`Plan ${entry.id} has lost the project's files from before and after its apply.`)
    return repository.pack(revisions)
  }

  /** An entry that is damaged can be made again by hand, which a plan cannot. */
  async #catalog(): Promise<Contents['catalog']> {
    const { actions, actors, projects, profiles, invariants } = this.#services.catalog
    const gather = async <Value>(reads: Promise<Value | Value[] | undefined>[]): Promise<Value[]> => {
      const leaveOut = (error: unknown): undefined => {
        if (!isDamage(error)) throw error
        this.warnings.push(`Left out: ${error.message}`)
      }
      return (await Promise.all(reads.map((read) => read.catch(leaveOut)))).flatMap((found) => found ?? [])
    }
    const names = {
      global: new Set(this.plans.length > 0 ? [null] : []),
      action: new Set(this.plans.map(({ action }) => action)),
      project: new Set(this.plans.flatMap(({ project }) => project?.name ?? [])),
      plan: new Set(this.plans.map(({ id }) => id)),
    }
    const bearsOnThem = ({ scope, target }: Invariant): boolean => (names[scope] as Set<unknown>).has(target)
    const used = {
      actions: await gather([...names.action].map((name) => actions.find(name))),
      projects: await gather([...names.project].map((name) => projects.find(name))),
    }
    const actorNames = new Set([...this.#actorNames, ...used.actions.flatMap((action) => actorsNamedIn(action))])
    const profileNames = new Set([
      ...this.plans.map(({ profile }) => profile.name),
      ...[...used.actions, ...used.projects].flatMap(({ automationProfile }) => automationProfile ?? []),
    ])
    for (const { name } of BUILTIN_PROFILES) profileNames.delete(name)
    return {
      ...used,
      actors: await gather([...actorNames].map((name) => actors.find(name))),
      profiles: await gather([...profileNames].map((name) => profiles.find(name))),
      invariants: (await gather<Invariant>([invariants.list()])).filter(bearsOnThem),
    }
  }
}

export function exportPlans(
  services: Services,
  router: PlanRouter,
  given: string,
  options: ExportOptions = {},
): Promise<ExportReport> {
  const file = resolve(parseFile(given))
  const { plans: named } = parseExportOptions(options)
  return exclusively(services, `export to ${file}`, async () => {
    if ((await entryAt(file))?.isFile() === false) {
      throw new PlanchartError('INVALID_INPUT', `${file} is not a regular file. Name the file to write.`)
    }
    const exporter = new Exporter(services, router)
    await writeArchive(file, exporter.records(named))
    return { file, bytes: (await stat(file)).size, plans: exporter.plans.map(summaryOf), warnings: exporter.warnings }
  })
}
