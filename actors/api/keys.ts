import { existsSync } from 'node:fs'
import { realpath } from 'node:fs/promises'
import { basename } from 'node:path'
import { isDeepStrictEqual } from 'node:util'
import type { Definition } from '../../machines/model/records.ts'
import { toArgumentValue } from '../input/argument-value.ts'
import { loadInput } from '../input/load.ts'
import { qualify } from '../input/names.ts'
import { findProject } from '../plans/files.ts'
import type { Services } from '../services.ts'
import type { UseOptions } from './plans.ts'

/**
 * The key of one folder's plan in a batch. It ends with the folder's name, which holds from any working folder and in a
 * fresh clone elsewhere. If that is the key of another folder that is still there, it ends with the whole path.
 */
export async function keyForFolder(services: Services, key: string, folder: string): Promise<string> {
  const { store, journal } = services
  const path = await realpath(folder).catch(() => undefined)
  if (path === undefined) return `${key}:${qualify(folder, 'project')}`
  const [short, long] = [`${key}:${basename(path)}`, `${key}:${path}`]
  if (await store.findKey(long)) return long
  const holder = await store.findKey(short)
  const taken = holder && (await findProject(services, (await journal.read(holder)).body))?.path
  return taken && taken !== path && existsSync(taken) ? long : short
}

function hasArgument({ action, args }: Definition, name: string, given: unknown): boolean {
  const declared = action.arguments.find((argument) => argument.name === name)
  try {
    return declared !== undefined && isDeepStrictEqual(toArgumentValue(declared, given), args[name])
  } catch {
    return false
  }
}

/** What was asked of a plan that was found by its key, and is not so. Values are left out, since they may be secret. */
export async function differencesFrom(
  { journal, catalog }: Services,
  planId: string,
  options: UseOptions & { action?: string },
): Promise<string[]> {
  const { action, ...rest } = options
  const { args, labels, include, base, commands, automationProfile } = (await loadInput()).parseUseOptions(rest)
  const entry = await journal.read(planId)
  const [{ body: plan }, { definition }] = [entry, await journal.history(entry)]
  const profile = automationProfile && (await catalog.profiles.choose(automationProfile))
  return [
    action !== undefined && qualify(action, 'action') !== plan.action && `action (${plan.action})`,
    ...Object.entries(args).map(([name, given]) => !hasArgument(definition, name, given) && `argument ${name}`),
    ...Object.entries(labels).map(([name, given]) => plan.labels[name] !== given && `label ${name}`),
    include.some((glob) => !plan.project?.include?.includes(glob)) && 'includes',
    base !== undefined && base !== plan.project?.base?.ref && 'base',
    commands !== undefined && commands !== plan.commands && 'choice of commands',
    profile && profile.name !== plan.profile.name && `automation profile (${plan.profile.name})`,
  ].filter((difference) => typeof difference === 'string')
}
