import type { CliCommand, Group } from '../command.ts'
import { action } from './action.ts'
import { actor } from './actor.ts'
import { automationProfile } from './automation-profile.ts'
import { wait, worker } from './cluster.ts'
import { editors } from './editors.ts'
import { init } from './init.ts'
import { invariant } from './invariant.ts'
import { mcp } from './mcp.ts'
import { correct, explain, tree } from './plan-decisions.ts'
import { edit } from './plan-edit.ts'
import { list } from './plan-list.ts'
import { logs } from './plan-logs.ts'
import { reports } from './plan-reports.ts'
import { goingBack, steering, stopping } from './plan-steering.ts'
import { undo } from './plan-undo.ts'
import { waiting } from './plan-waiting.ts'
import { forward, recovery } from './plan-work.ts'
import { project } from './project.ts'
import { run } from './run.ts'
import { byHand, wrap } from './sandbox.ts'
import { upkeep } from './upkeep.ts'
import { visualizer } from './visualizer.ts'

const plan: Group = {
  name: 'plan',
  summary: 'run, recover, steer and inspect plans',
  sections: {
    Run: [...forward, wait],
    'Work by hand': byHand,
    Answer: waiting,
    Recover: [...recovery, ...goingBack, undo],
    Steer: [edit, ...steering, correct, ...stopping],
    Inspect: [list, ...reports, logs, tree, explain],
  },
}

export const COMMANDS: CliCommand[] = [run, wrap, init, ...visualizer, mcp, ...upkeep, ...editors, worker]
export const GROUPS: Group[] = [plan, action, actor, project, invariant, automationProfile]
