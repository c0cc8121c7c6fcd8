import { homedir } from 'node:os'
import { join } from 'node:path'
import type { Plan } from '../machines/model/plan.ts'

/** `PLANCHART_DATA_DIR`, or else where the platform keeps an application's data. */
export function defaultDataDir(env: NodeJS.ProcessEnv = process.env, platform: string = process.platform): string {
  if (env.PLANCHART_DATA_DIR) return env.PLANCHART_DATA_DIR
  const usual = join(homedir(), platform === 'darwin' ? 'Library/Application Support' : '.local/share')
  return join(env.XDG_DATA_HOME || usual, 'planchart')
}

/** Holds every checkout that a plan has. */
export function sandboxesOf(dataDir: string, planId: string): string {
  return join(dataDir, 'sandboxes', planId)
}

export function sandboxOf(dataDir: string, plan: Plan): string {
  return join(sandboxesOf(dataDir, plan.id), String(plan.checkout.generation))
}

/** Holds what had to leave a plan's sandbox and fitted in no checkpoint. Only a person removes it. */
export function asideOf(dataDir: string, planId: string): string {
  return join(dataDir, 'set-aside', planId)
}

/** Where the files lie in a sandbox's folder, under the project's own name. Our notes lie beside, out of a step's way. */
export function filesIn(sandbox: string, { project }: Pick<Plan, 'project'> = { project: null }): string {
  return join(sandbox, 'files', project?.folder ?? '')
}
