import { join } from 'node:path'
import type { Arguments } from '../../machines/model/action.ts'
import { sandboxOf } from '../../store/folders.ts'
import { toText } from '../../store/git/paths.ts'
import { Tracker } from '../../store/git/sandbox/tracker.ts'
import { readEnvFiles } from '../../store/secrets/env-files.ts'
import type { Environment } from '../../store/secrets/values.ts'
import type { Tenure } from '../runtime/tenure.ts'

/** How far into an included folder `.env` files are looked for. */
const FOLDER_DEPTH = 2

/** A parent may pass a secret on under another name, so a child masks its ancestors' too. */
export async function ancestorArguments({ services: { journal }, held }: Tenure): Promise<Arguments[]> {
  const ids = Object.keys(held.history.definition.args).length > 0 ? (held.plan.parent?.ancestors ?? []) : []
  return Promise.all(ids.map(async (id) => (await journal.history(await journal.read(id))).definition.args))
}

/** The `.env` files among the ignored files that were copied into the sandbox. */
export async function includedEnvFiles({ services, held, sandbox }: Tenure): Promise<Environment[]> {
  const root = sandbox.checkout.path
  const tracker = new Tracker(sandbox.repository.store, join(sandboxOf(services.dataDir, held.plan), 'tracker'), root)
  const paths = (await tracker.readNotes())?.spared.map((path) => join(root, toText(path)))
  return readEnvFiles(paths ?? [], FOLDER_DEPTH)
}
