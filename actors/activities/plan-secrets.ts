import { join } from 'node:path'
import type { Arguments } from '../../machines/model/action.ts'
import { sandboxOf } from '../../store/folders.ts'
import { toText } from '../../store/git/paths.ts'
import { Tracker } from '../../store/git/sandbox/tracker.ts'
import { readEnvFiles } from '../../store/secrets/env-files.ts'
import type { Environment } from '../../store/secrets/values.ts'
import type { Activity, PlanScope } from './activity.ts'

/** How far into an included folder `.env` files are looked for. */
const FOLDER_DEPTH = 2

/** A parent may pass a secret on under another name, so a child masks its ancestors' too. */
async function ancestorArguments({ services: { journal }, planActor }: PlanScope): Promise<Arguments[]> {
  const ids = Object.keys(planActor.history.definition.args).length > 0 ? (planActor.plan.parent?.ancestors ?? []) : []
  return Promise.all(ids.map(async (id) => (await journal.history(await journal.read(id))).definition.args))
}

/** The `.env` files among the ignored files that were copied into the sandbox. */
async function includedEnvFiles({ services, planActor, workspace }: PlanScope): Promise<Environment[]> {
  const root = workspace.checkout.path
  const tracker = new Tracker(
    workspace.repository.store,
    join(sandboxOf(services.dataDir, planActor.plan), 'tracker'),
    root,
  )
  const paths = (await tracker.readNotes())?.spared.map((path) => join(root, toText(path)))
  return readEnvFiles(paths ?? [], FOLDER_DEPTH)
}

/**
 * Adds the secrets that have to be read, before anything runs that could print them.
 * `copy` is a folder that a try has in place of the sandbox.
 */
export async function readSecrets(activity: Activity, copy: string | undefined): Promise<void> {
  const { run, plan } = activity
  if (run.hasReadSecrets) return
  for (const args of await ancestorArguments(activity)) run.secrets.addArguments(args)
  const files = plan.project ? await (copy === undefined ? includedEnvFiles(activity) : readEnvFiles([copy], 1)) : []
  for (const env of files) run.secrets.addEnvFile(env)
  run.hasReadSecrets = copy === undefined
}
