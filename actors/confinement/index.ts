import { existsSync, mkdirSync } from 'node:fs'
import { join } from 'node:path'
import type { Confinement } from '../../machines/model/confinement.ts'
import type { Plan } from '../../machines/model/plan.ts'
import { defaultDataDir, sandboxesOf } from '../../store/folders.ts'
import type { Env } from '../../store/git/environment.ts'
import type { Launch } from '../options.ts'
import { repositoryOf } from '../plans/files.ts'
import type { Services } from '../services.ts'
import { type Places, policyFor } from './policy.ts'
import { findRuntime, wrap } from './wrap.ts'

export { whyUnconfinable } from './probe.ts'

/** Where a command is confined to. */
export interface Cell {
  plan: Plan
  rules: Confinement
  /** The top of the files that it works on: the sandbox, or a copy. */
  root: string
  /** The plan's environment, before any step has added to it. */
  env: Env
  /** A file that it may write besides, which must exist. */
  output?: string | undefined
}

/** What a person's own git would run, in the sandbox. With these held in place, `.git` cannot be swapped for a link. */
function gitSettings(root: string): string[] {
  const [config, hooks] = [join(root, '.git', 'config'), join(root, '.git', 'hooks')]
  if (!existsSync(config)) return []
  mkdirSync(hooks, { recursive: true })
  return [config, hooks]
}

function placesOf(services: Services, { plan, root, output }: Cell, temporary: string): Places {
  const { dataDir, store } = services
  // The sandbox's git borrows its objects from the project's store.
  const objects = plan.project ? ['objects', 'lfs/objects'] : []
  return {
    write: [root, temporary, ...(output === undefined ? [] : [output])],
    readOnly: [
      findRuntime(),
      ...objects.map((name) => join(repositoryOf(services, plan).store.path, name)),
      ...(plan.project ? gitSettings(root) : []),
    ],
    hide: [dataDir.slice(0, dataDir.length - (store.subfolder?.length ?? 0)), defaultDataDir()],
  }
}

/** The process to start in place of `command`, so that it is confined. */
export function confine(services: Services, cell: Cell, command: Launch): Launch {
  const temporary = join(sandboxesOf(services.dataDir, cell.plan.id), 'tmp')
  const policy = policyFor(command.argv[0] ?? '', cell.rules, placesOf(services, cell, temporary), cell.env)
  const env = { ...command.env, TMPDIR: temporary, CLAUDE_CODE_TMPDIR: temporary }
  return wrap({ ...command, env }, policy, cell.env)
}
