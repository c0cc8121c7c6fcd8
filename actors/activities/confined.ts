import { existsSync, rmSync, statSync, utimesSync, writeFileSync } from 'node:fs'
import { dirname } from 'node:path'
import { filesIn, sandboxOf } from '../../store/folders.ts'
import { REFUSED } from '../confinement/order.ts'
import type { Launch } from '../options.ts'
import { confinementOf } from '../plans/confinement.ts'
import { rootOf } from '../plans/files.ts'
import type { Activity } from './activity.ts'
import type { Try } from './try.ts'

/** For the gate. */
export async function whyUnconfinable({ services, plan, history }: Activity): Promise<string | undefined> {
  if (!(await confinementOf(services, plan, history.definition))) return undefined
  const confinement = await import('../confinement/index.ts')
  return confinement.whyUnconfinable(filesIn(sandboxOf(services.dataDir, plan), plan))
}

/** Only a file that exists can be made writable. Its time tells afterwards whether the command wrote it. */
function lend(file: string): () => void {
  if (existsSync(file)) return () => {}
  writeFileSync(file, '')
  utimesSync(file, 0, 0)
  return () => {
    const stats = statSync(file, { throwIfNoEntry: false })
    if (stats?.size === 0 && stats.mtimeMs === 0) rmSync(file)
  }
}

/** Has `start` run the command: confined, if the try is. */
export async function confining<Value>(
  attempt: Try,
  command: Launch,
  start: (launch: Launch) => Promise<Value>,
): Promise<Value> {
  const rules = attempt.confinement
  if (!rules) return start(command)
  const { confine } = await import('../confinement/index.ts')
  const { services, plan, run } = attempt.activity
  const named = command.env.PLAN_OUTPUT
  const output = named && dirname(named) === sandboxOf(services.dataDir, plan) ? named : undefined
  const takeBack = output === undefined ? undefined : lend(output)
  try {
    const cell = { plan, rules, root: rootOf(plan, { path: attempt.cwd }), env: run.env, output }
    return await start(confine(services, cell, command))
  } finally {
    takeBack?.()
  }
}

/** Advice on a failed command, if it seems to have failed for being confined. */
export function hintOnConfinement(attempt: Try): string | undefined {
  if (!attempt.confinement) return undefined
  const lines = attempt.output.split('\n')
  const hosts = new Set(lines.flatMap((line) => line.split(REFUSED).slice(1)))
  const whose = attempt.activity.plan.parent ? "its action and in its parent's" : 'the action'
  const remedy = (key: string): string => `under \`confine.${key}\` in ${whose}, and retry with --reload.`
  if (hosts.size > 0)
    return `The plan is confined. If it should reach ${[...hosts].join(', ')}, list that ${remedy('network')}`
  if (!/read-only file system|\bEROFS\b/i.test(attempt.output)) return undefined
  return `The plan is confined, and can write only to its sandbox and $TMPDIR. List any other folder ${remedy('write')}`
}
