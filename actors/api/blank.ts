import { mkdir, rm, writeFile } from 'node:fs/promises'
import { dirname, join } from 'node:path'
import { stringify } from 'yaml'
import { z } from 'zod'
import { parse } from '../input/check.ts'
import { configSchema, type ProjectSettings } from '../input/config.ts'
import { label } from '../input/fields.ts'
import type { ValidationInput } from '../input/types.ts'
import type { Services } from '../services.ts'
import type { PlanHandle } from './handle.ts'
import type { Plans, UseOptions } from './plans.ts'

/** Each setting that is left out is taken from the project's `.planchart.yaml`. */
export interface BlankOptions extends ProjectSettings, Pick<UseOptions, 'labels' | 'apply'> {
  /** What the work is. It is the commit's message, unless the apply gives one. */
  description: string
  /** A folder, or the name of a remote project. Default: that of the nearest `.planchart.yaml`, or else the current one. */
  project?: string
}

const ownOptions = z.looseObject({ description: label, project: label.optional() })

/** A bare command is named for itself, since the name is what progress shows and what is said to have failed. */
function toValidations(checks: ProjectSettings['checks'] = []): ValidationInput[] {
  const named = checks.map((run) => (typeof run === 'string' ? { name: run.trim().replaceAll(/\s+/g, ' '), run } : run))
  return [...new Map(named.map((validation) => [validation.name, validation])).values()]
}

/** Like a prompt's, its action is a file of its own, which can be mended and reloaded, and which `gc` removes. */
export async function blank(services: Services, plans: Plans, options: BlankOptions): Promise<PlanHandle> {
  const { catalog, dataDir, stamp } = services
  const { description, project: given, labels, apply, ...rest } = parse(ownOptions, options, 'options')
  const own = parse(configSchema, rest, 'options')
  const config = await catalog.projects.config(given)
  const { actor, setup, checks, include } = { ...config, ...own }
  const confine = rest.confine === false ? undefined : (own.confine ?? config?.confine)
  const path = given ?? config?.root ?? '.'

  const id = stamp().id.toLowerCase()
  const [name, file] = [`prompt/${id}`, join(dataDir, 'prompts', `${id}.yaml`)]
  // The actor is there for a later prompt. Nobody has asked it to spend anything on a failed check.
  const action = { name, description, execution_actor: actor, fix_attempts: 0, setup, confine }
  await mkdir(dirname(file), { recursive: true, mode: 0o700 })
  await writeFile(file, stringify({ ...action, validations: toValidations(checks) }), { flush: true })
  const use = { include, labels, apply } as UseOptions
  try {
    await plans.checkFile(file, { path, include }, use)
  } catch (error) {
    await rm(file)
    throw error
  }
  const project = await catalog.projects.at(path)
  await catalog.actions.load(file)
  return plans.use(name, { ...use, projects: [project.name] })
}
