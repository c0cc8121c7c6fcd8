import type { Command, Group } from '../command.ts'
import { action } from './action.ts'
import { invariant } from './invariant.ts'
import { logs } from './plan-logs.ts'
import { reports } from './plan-reports.ts'
import { steering } from './plan-steering.ts'
import { forward, recovery } from './plan-work.ts'
import { project } from './project.ts'
import { run } from './run.ts'
import { upkeep } from './upkeep.ts'

const plan: Group = {
  name: 'plan',
  summary: 'run, recover and inspect plans',
  sections: { Run: forward, Recover: [...recovery, ...steering], Inspect: [...reports, logs] },
}

export const COMMANDS: Command[] = [run, ...upkeep]
export const GROUPS: Group[] = [plan, action, project, invariant]
