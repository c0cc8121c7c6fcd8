import { mkdirSync } from 'node:fs'
import { join, resolve } from 'node:path'
import { PlanchartError, WorkError } from '../../machines/model/errors.ts'
import type { ParentLink } from '../../machines/model/family.ts'
import { isAtRest, isFinal, type Plan, type ProjectLink } from '../../machines/model/plan.ts'
import type { Definition } from '../../machines/model/records.ts'
import type { Project } from '../../store/catalog/entries.ts'
import { filesIn, sandboxOf } from '../../store/folders.ts'
import { Checkout, identifyProject, isSameProject, RemoteRepository, Repository } from '../../store/git/index.ts'
import type { Owner } from '../../store/store.ts'
import { fillProse } from '../input/arguments.ts'
import type { Services } from '../services.ts'

/** Set as `PLANCHART_OWNER` on every process that we start for a plan, so that a successor can find them. */
export function ownerMarker(owner: Owner, planId: string): string {
  return `${owner.token}:${planId}`
}

export function repositoryOf({ dataDir, store, catalog, maxFileBytes, fault }: Services, plan: Plan): Repository {
  if (!plan.project) throw new Error(`Plan ${plan.id} has no project`)
  const env = { ...process.env, PLANCHART_OWNER: ownerMarker(store.self, plan.id) }
  const { name, repository: id, remote } = plan.project
  const options = { dataDir, id, planId: plan.id, env, maxFileBytes, fault }
  if (!remote) return new Repository(options)
  return new RemoteRepository(options, { ...remote, address: () => catalog.projects.addressOf(name, remote.url) })
}

export function checkoutOf(services: Services, plan: Plan): Checkout {
  return new Checkout(repositoryOf(services, plan), sandboxOf(services.dataDir, plan), plan.project?.folder)
}

/** The top of the working tree that the project's folder is in. */
export function rootOf({ project: link }: Plan, { path }: Pick<Project, 'path'>): string {
  const depth = link?.identity.subfolder.split('/').filter(Boolean).length ?? 0
  return resolve(path, '../'.repeat(depth))
}

/** Whether the plan may be worked on from other data folders, each of which then makes a sandbox of its own. */
export function isPortable({ store }: Services, plan: Plan): boolean {
  return store.isShared === true || plan.project?.remote !== undefined
}

/** Whether what is registered is the project that a plan began on. */
export async function recognize(link: ProjectLink, project: Project): Promise<'same' | 'different' | 'missing'> {
  if (link.remote ?? project.remote) return link.remote?.url === project.remote ? 'same' : 'different'
  const identity = await identifyProject(project.path, process.env, [link.identity])
  if (!identity) return 'missing'
  return isSameProject(link.identity, identity) ? 'same' : 'different'
}

/** The plan's project, at the place where this plan knows it to be, and with what this plan alone includes. */
export async function findProject(
  { catalog }: Services,
  { project: link }: Pick<Plan, 'project'>,
): Promise<Project | undefined> {
  const project = link ? await catalog.projects.find(link.name) : undefined
  if (!project) return undefined
  const path = link?.moved?.from === project.path ? link.moved.to : project.path
  return { ...project, path, include: [...project.include, ...(link?.include ?? [])] }
}

export async function projectOf(services: Services, plan: Plan): Promise<Project> {
  const { project } = plan
  const found = await findProject(services, plan)
  if (found) return found
  const place = project?.remote ? '--remote URL' : '--path DIR'
  const hint = `Run \`planchart project create ${project?.name} ${place}\`.`
  throw new WorkError('resource', `Project ${project?.name} is no longer registered.`, { hint })
}

/** The paths that a sync left markers in, and that still have them. */
export async function conflictsOf(services: Services, plan: Plan): Promise<string[]> {
  const { revision, conflicts = [] } = plan.head ?? {}
  return revision && conflicts.length > 0 ? repositoryOf(services, plan).withMarkers(revision.commit, conflicts) : []
}

/** The last commit of a child's parent. */
export async function parentCommit({ journal }: Services, { planId }: ParentLink): Promise<string> {
  const commit = (await journal.read(planId)).body.head?.revision?.commit
  if (commit) return commit
  throw new PlanchartError('ILLEGAL_STATE', `Its parent, plan ${planId}, has no files now`)
}

export function commitMessage(plan: Plan, { action, args }: Definition, subject?: string | null): string {
  return `${subject ?? (fillProse(action, args).description.trim() || action.name)}\n\nPlan-Id: ${plan.id}\n`
}

/** The plan's files with any edits made by hand. While it is at work, they are those of its last checkpoint. */
export async function currentCommit(services: Services, plan: Plan): Promise<string | undefined> {
  const commit = plan.head?.revision?.commit
  if (!commit || isFinal(plan) || !isAtRest(plan) || plan.writing) return commit
  const checkout = checkoutOf(services, plan)
  return (await checkout.exists()) ? checkout.peek(commit) : commit
}

/** `currentCommit`, for the preview of a move that stops a running step, and gets past whatever a checkpoint cannot hold. */
export function commitToLeave(services: Services, plan: Plan): Promise<string | undefined> {
  const saved = plan.head?.revision?.commit
  const isWriting = saved && plan.activity === 'stepping'
  return (isWriting ? checkoutOf(services, plan).peek(saved) : currentCommit(services, plan)).catch(() => saved)
}

/** The folder that steps start in. */
export function cwdOf(dataDir: string, plan: Plan): string {
  return join(filesIn(sandboxOf(dataDir, plan), plan), plan.project?.identity.subfolder ?? '')
}

/** `cwdOf`, for work that is about to use it. A scratch folder is made only now, since most steps need none. */
export function enter(dataDir: string, plan: Plan): string {
  const cwd = cwdOf(dataDir, plan)
  if (!plan.project) mkdirSync(cwd, { recursive: true, mode: 0o700 })
  return cwd
}
