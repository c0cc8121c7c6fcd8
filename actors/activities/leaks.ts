import { execFile } from 'node:child_process'
import { existsSync, realpathSync } from 'node:fs'
import { join } from 'node:path'
import { promisify } from 'node:util'
import { WorkError } from '../../machines/model/errors.ts'
import { listPaths } from '../../machines/model/paths.ts'
import type { Project } from '../../store/catalog/entries.ts'
import { linksInto } from '../../store/git/sandbox/links.ts'
import { findEditableInstall, isWithin } from '../../store/git/sandbox/repoint.ts'
import { projectOf, rootOf } from '../plans/files.ts'
import { findProgram } from '../processes/index.ts'
import type { Activity } from './activity.ts'
import { warn } from './owned-plan.ts'

// Ways back into the project that cannot be pointed at the sandbox.

const PYTHON_PROJECTS = ['pyproject.toml', 'setup.py', 'setup.cfg']
const LIST_SITES = 'import site; print(*site.getsitepackages(), site.ENABLE_USER_SITE and site.USER_SITE, sep="\\n")'
const PROBE_TIMEOUT_MS = 10_000

/** For the gate: a Python outside the project that would import the project's code in place of the sandbox's. */
export async function findLeaks({ plan, run: { env }, services }: Activity, project: Project): Promise<string[]> {
  if (plan.phase === 'strategize' || project.remote || services.exec) return []
  const root = rootOf(plan, project)
  const isPython = PYTHON_PROJECTS.some((name) => existsSync(join(project.path, name)))
  if (!isPython && !env.VIRTUAL_ENV && !env.CONDA_PREFIX) return []
  const activated = env.VIRTUAL_ENV && findProgram(join(env.VIRTUAL_ENV, 'bin/python'), env)
  const python = activated || (findProgram('python3', env) ?? findProgram('python', env))
  // One inside the project is replaced by the sandbox's.
  if (!python || isWithin(root, realpathSync(join(python, '..')))) return []

  const options = { cwd: project.path, env: { ...env, PYTHONDONTWRITEBYTECODE: '1' }, timeout: PROBE_TIMEOUT_MS }
  const { stdout } = await promisify(execFile)(python, ['-c', LIST_SITES], options).catch(() => ({ stdout: '' }))
  const sites = stdout.split('\n').filter((line) => line.startsWith('/'))
  const install = await findEditableInstall(sites, root)
  if (!install) return []
  return [
    `${python} has an editable install of the project (${install}), so commands would import the project and not the sandbox; ` +
      'deactivate that environment and have `setup` make one, or keep it inside the project and start a new run with --include.',
  ]
}

/** Judges the files that a plan is about to start from, before they become its base. */
export async function checkSnapshot(activity: Activity, commit: string): Promise<void> {
  const { plan, services, workspace } = activity
  if (plan.project?.remote) return
  const root = rootOf(plan, await projectOf(services, plan))
  const links = await linksInto(workspace.repository.store, commit, root)
  if (links.length > 0) {
    const message = `From the sandbox, these links would lead back into the project: ${listPaths(links)}`
    throw new WorkError('preflight', message, { hint: 'Make each one relative, or have git ignore it. Then retry.' })
  }
  if (isWithin(root, realpathSync(services.dataDir)) && existsSync(join(root, 'node_modules'))) {
    const why = `The data folder is inside the project, so Node looks in ${root}/node_modules for what the sandbox lacks.`
    warn(activity, [
      `${why} A check may pass on a dependency that the plan has removed. Keep the data folder elsewhere.`,
    ])
  }
}
