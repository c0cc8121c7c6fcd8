import { mkdir } from 'node:fs/promises'
import { join } from 'node:path'
import type { Revision } from '../../machines/model/files.ts'
import { filesIn, sandboxesOf } from '../../store/folders.ts'
import { Checkout, removeTree } from '../../store/git/index.ts'
import { projectOf } from '../plans/files.ts'
import type { Activity } from './activity.ts'

/** Lends a copy of these files, or with none an empty folder, that is thrown away afterwards. */
export async function inCopy<Value>(
  { plan, services, workspace }: Activity,
  purpose: 'strategy' | 'review',
  files: Revision | null | undefined,
  use: (cwd: string) => Promise<Value>,
): Promise<Value> {
  const parent = join(sandboxesOf(services.dataDir, plan.id), purpose)
  const folder = join(parent, services.stamp().id)
  try {
    if (files) {
      const checkout = new Checkout(workspace.repository, folder, plan.project?.folder)
      await checkout.create(files, await projectOf(services, plan))
    } else await mkdir(filesIn(folder), { recursive: true, mode: 0o700 })
    return await use(join(filesIn(folder, plan), plan.project?.identity.subfolder ?? ''))
  } finally {
    await removeTree(parent)
  }
}
