import { existsSync, readdirSync } from 'node:fs'
import { join } from 'node:path'
import { expect } from 'vitest'
import type { Internals } from '../../actors/services.ts'
import type { ActionInput, PlanHandle, UseOptions } from '../../index.ts'
import { at, eventsOf, steps, World } from './world.ts'

type Options = Omit<Partial<ActionInput>, 'setup'> & { setup?: object; use?: UseOptions }

export const INSTALL = 'rm -rf deps; mkdir deps; cp package-lock.json deps/installed'

/** For what needs no git: such plans are far quicker. */
export const NO_PROJECT = { use: { projects: [] } }

export const logOf = async (plan: PlanHandle) => (await plan.logs()).logs.map(({ text }) => text).join('')

/** A project with a lock file, whose plans have a cached `setup`. */
export function cachedProject(internals: Partial<Internals> = {}) {
  const world = new World()
  world.write('.gitignore', 'deps\nbuild\n.env\n.venv\nnode_modules\n')
  world.write('package-lock.json', 'v1\n')
  world.commit()
  const runtime = world.open({}, internals)
  const cache = join(world.dataDir, 'setup-cache')
  const setupOf = (run: string, rest = {}) => ({ run: `echo RAN; ${run}`, cache: true, ...rest })

  /** Runs a plan to its end. `runs` is how often its setup's command ran. */
  async function run(command = INSTALL, { setup = {}, use = {}, ...action }: Options = {}) {
    const plan = await world.plan(
      runtime,
      { shell: 'sh', setup: setupOf(command, setup), steps: steps('true'), ...action },
      use,
    )
    const outcome = await plan.execute()
    const log = await logOf(plan)
    expect(at(outcome), `${outcome.errorMessage}\n${log}`).toBe('execute/complete')
    const warnings = (await eventsOf(plan, 'plan.warning')).map(({ message }) => message)
    return { plan, log, warnings, sandbox: String(outcome.sandboxPath), runs: log.split('RAN').length - 1 }
  }
  const entries = () => (existsSync(cache) ? readdirSync(cache).map((name) => join(cache, name)) : [])
  return { world, runtime, run, entries, setupOf }
}
