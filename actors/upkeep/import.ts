import { existsSync } from 'node:fs'
import { resolve } from 'node:path'
import { isDeepStrictEqual } from 'node:util'
import { PlanchartError, WorkError } from '../../machines/model/errors.ts'
import { isAtRest, isFinal, type Plan } from '../../machines/model/plan.ts'
import { next } from '../../machines/plan/snapshot.ts'
import { type ArchivedPlan, withArchive } from '../../store/archive/reader.ts'
import { type DatedRecord, nextEntry } from '../../store/entries.ts'
import { sandboxesOf, sandboxOf } from '../../store/folders.ts'
import { shareLargeFiles } from '../../store/git/borrow.ts'
import { Checkout } from '../../store/git/index.ts'
import { exclusively } from '../plans/exclusively.ts'
import { repositoryOf } from '../plans/files.ts'
import { noteArrival, ownsFiles } from '../plans/folder-sharing.ts'
import type { Services } from '../services.ts'
import { type PlanSummary, summaryOf } from './export.ts'
import { type Additions, mergeCatalog } from './merge-catalog.ts'
import { type ImportOptions, parseFile, parseImportOptions } from './options.ts'
import { fits, type Placement, placeProjects } from './placement.ts'
import { writeUnfinishedOutputs } from './unfinished-outputs.ts'

export interface ImportReport {
  file: string
  /** Each as it arrived. */
  imported: PlanSummary[]
  /** The ids of the plans that were here already, as they are in the archive or further on. */
  present: string[]
  added: Additions
  warnings: string[]
}

export function importPlans(services: Services, given: string, options: ImportOptions = {}): Promise<ImportReport> {
  const file = resolve(parseFile(given))
  const folders = parseImportOptions(options)
  return exclusively(services, `import ${file}`, () =>
    withArchive(file, async (archive) => {
      const plans: Plan[] = []
      const present = new Set<string>()
      for await (const archived of archive.plans()) {
        plans.push(archived.body)
        if (await isPresent(services, archived)) present.add(archived.body.id)
        else await refuseSharedSandbox(services, archived.body.id)
      }
      const placements = await placeProjects(services, plans, archive.catalog.projects, folders)

      // Nothing has been written so far, and nothing that the archive holds can be refused from here on.
      const warnings: string[] = []
      const added = await mergeCatalog(services, archive.catalog, [...placements.values()], warnings)
      const imported: PlanSummary[] = []
      for await (const archived of archive.plans()) {
        const { id, project } = archived.body
        if (present.has(id)) continue
        imported.push(summaryOf(await admit(services, archived, placements.get(project?.name ?? ''), warnings)))
      }
      return { file, imported, present: [...present], added, warnings }
    }),
  )
}

/** Throws if its id or its key is taken by anything but the same history. */
async function isPresent(
  { journal, store, commandLine }: Services,
  { key, body, events }: ArchivedPlan,
): Promise<boolean> {
  const { id } = body
  const refusal = (fault: string, rival: string): PlanchartError =>
    new PlanchartError(
      'ALREADY_EXISTS',
      `${fault} Nothing was imported. Use another data folder, or cancel the plan that is here and remove it: ` +
        commandLine('gc --plan', rival, '--include-unapplied'),
    )
  const entry = await journal.find(id)
  if (!entry) {
    const rival = key === null ? undefined : await store.findKey(key)
    if (rival) throw refusal(`Plan ${id} has the key "${key}", which plan ${rival} has here.`, rival)
    return false
  }
  for await (const page of journal.pages({ ...entry, sequence: Math.min(entry.sequence, events.length) })) {
    if (page.every((event) => isDeepStrictEqual(event, events[event.sequence - 1]))) continue
    throw refusal(`Plan ${id} is here already, and has gone another way than in the archive.`, id)
  }
  if (entry.sequence >= events.length) return true
  throw refusal(`Plan ${id} is here already, and the archive's copy has gone further.`, id)
}

/** Two stores cannot both keep a plan's files in one data folder: each would replace and remove the other's. */
async function refuseSharedSandbox(services: Services, planId: string): Promise<void> {
  const sandbox = sandboxesOf(services.dataDir, planId)
  if (!existsSync(sandbox) || (await ownsFiles(services, planId))) return
  const fault = `Plan ${planId} has a sandbox in ${sandbox}, which belongs to another store.`
  throw new PlanchartError('ALREADY_EXISTS', `${fault} Nothing was imported. Use another data folder (--data-dir).`)
}

/** The journal is written last, and at once. Until then no one sees the plan, and its files are only leftovers. */
async function admit(
  services: Services,
  { key, body, events, pack, log, outputs = {} }: ArchivedPlan,
  placement: Placement | undefined,
  warnings: string[],
): Promise<Plan> {
  const { logs, journal, feed, fault } = services
  const home = body.project && placement && fits(body.project, placement) ? placement : undefined
  const { plan, records } = arrivalOf(services, body, home)
  await noteArrival(services, plan.id)
  if (pack.length > 0) await repositoryOf(services, plan).unpack(pack)
  await logs.restore(plan.id, log)
  if (!isFinal(plan)) {
    warnings.push(...(await furnish(services, plan, home)), ...missingFile(plan))
    await writeUnfinishedOutputs(services.dataDir, plan, outputs)
  }
  await fault('import.stored-files')

  const arrival = nextEntry({ revision: 0, sequence: events.length, key }, plan, records, null)
  if (await journal.append(arrival.entry, [...events, ...arrival.events])) {
    feed.publish(plan.id, { kind: 'stale' })
    return plan
  }
  throw new PlanchartError('ALREADY_EXISTS', `Another plan took the key "${key}" while ${plan.id} was being imported.`)
}

/** The plan's owner and its sandbox have stayed behind. */
function arrivalOf({ stamp }: Services, left: Plan, home?: Placement): { plan: Plan; records: DatedRecord[] } {
  const event = { type: 'INTERRUPT', message: 'The plan was at work when it was exported.', ...stamp() } as const
  const { plan, records } = isAtRest(left) ? { plan: left, records: [] } : next(left, event)
  const project = plan.project && home ? { ...plan.project, identity: home.identity, moved: undefined } : plan.project
  return {
    plan: { ...plan, project, writing: null, checkout: { ...plan.checkout, setUp: false } },
    records: records.map((record) => ({ ...record, at: event.at })),
  }
}

/** Makes the sandbox now, since the way on may be to edit it. Gives warnings. */
async function furnish(services: Services, plan: Plan, home: Placement | undefined): Promise<string[]> {
  if (!plan.project) return []
  if (!home) {
    const { name } = plan.project
    return [`Plan ${plan.id} cannot go on until project ${name} is found. Import again with --project ${name}=DIR.`]
  }
  if (!plan.head?.revision) return []
  try {
    const repository = repositoryOf(services, plan)
    const repo = (await repository.locate(home.project))?.repo
    // The archive has only pointers to what Git LFS holds.
    if (repo) await shareLargeFiles(repo.commonDir, repository.store.path)
    const checkout = new Checkout(repository, sandboxOf(services.dataDir, plan), plan.project?.folder)
    return (await checkout.create(plan.head.revision, home.project)).warnings
  } catch (error) {
    if (!(error instanceof WorkError)) throw error
    return [`The sandbox of plan ${plan.id} could not be made yet: ${error.message}`]
  }
}

function missingFile({ id, actionFile: file }: Plan): string[] {
  if (file === null || existsSync(file)) return []
  const advice = 'If its steps use PLAN_ACTION_DIR, register the action from its file here and retry with --reload.'
  return [`The action of plan ${id} was read from ${file}, which is not here. ${advice}`]
}
