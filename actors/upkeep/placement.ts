import { realpath } from 'node:fs/promises'
import { resolve } from 'node:path'
import { PlanchartError } from '../../machines/model/errors.ts'
import type { ProjectIdentity } from '../../machines/model/files.ts'
import { isFinal, type Plan, type ProjectLink } from '../../machines/model/plan.ts'
import type { Project } from '../../store/catalog/entries.ts'
import { identifyProject, isSameProject, NO_FOLDER } from '../../store/git/index.ts'
import type { Services } from '../services.ts'

/** Where one of an archive's projects is on this machine. */
export interface Placement {
  project: Project
  identity: ProjectIdentity
  /** Where it was on the machine that exported it. */
  formerPath: string | undefined
  /** Whether the user said that this is the folder. */
  isGiven: boolean
}

/** A repository with no commit has nothing that its clone could be known by, so there the user's word decides. */
export function fits(
  { identity: recorded, remote }: ProjectLink,
  { project, identity: found, isGiven }: Placement,
): boolean {
  if (remote ?? project.remote) return remote?.url === project.remote
  const wasEmpty = recorded.git?.rootCommits.length === 0 && found.git !== null
  return isSameProject(recorded, found) || (isGiven && wasEmpty && recorded.subfolder === found.subfolder)
}

/**
 * Finds each project that the plans name: in the folder that was given for it, else where it is registered here, else
 * where it used to be. One that is in none of these is left out. Nothing is written.
 */
export async function placeProjects(
  { catalog, commandLine }: Services,
  plans: Plan[],
  archived: Project[],
  folders: Map<string, string>,
): Promise<Map<string, Placement>> {
  const names = new Set(plans.flatMap(({ project }) => project?.name ?? []))
  for (const name of folders.keys()) {
    if (names.has(name)) continue
    const listed = [...names].join(', ') || 'none'
    throw new PlanchartError('INVALID_INPUT', `The archive has no project ${name}. It has: ${listed}.`)
  }

  const placements = new Map<string, Placement>()
  for (const name of names) {
    const given = folders.get(name)
    const local = await catalog.projects.find(name)
    const former = archived.find((project) => project.name === name)
    const known = local ?? former
    if (known?.remote && given === undefined) {
      placements.set(name, { project: known, identity: NO_FOLDER, formerPath: undefined, isGiven: false })
      continue
    }
    const folder = given === undefined ? known?.path : resolve(given)
    const ofProject = plans.filter(({ project: link }) => link?.name === name)
    const recorded = ofProject.flatMap(({ project: link }) => link?.identity ?? [])
    const identity = folder === undefined ? undefined : await identifyProject(folder, process.env, recorded)
    if (folder === undefined || !identity) {
      if (given === undefined) continue
      throw new PlanchartError('INVALID_INPUT', `The folder given for project ${name}, ${folder}, does not exist.`)
    }

    const path = await realpath(folder)
    const project = { name, include: [], automationProfile: null, ...known, path }
    const placement = { project, identity, formerPath: former?.path, isGiven: given !== undefined }
    if (placement.isGiven && local && local.path !== path) {
      const advice = `To move it, first run ${commandLine('project create', name, '--path DIR --update')}`
      throw new PlanchartError('ALREADY_EXISTS', `Project ${name} is already registered, at ${local.path}. ${advice}`)
    }
    const strangers = ofProject.filter(({ project: link }) => link && !fits(link, placement))
    const open = strangers.find((plan) => !isFinal(plan))
    if (open && placement.isGiven) {
      const advice = `Give a clone or a copy of ${former?.path ?? 'that project'}.`
      throw new PlanchartError('INVALID_INPUT', `${path} is not the project that plan ${open.id} began on. ${advice}`)
    }
    if (placement.isGiven || strangers.length < ofProject.length) placements.set(name, placement)
  }
  return placements
}
