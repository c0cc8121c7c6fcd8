// The process in which one reading is taken: probe.js NAME JOB_AS_JSON RESULT_FILE
import { writeFileSync } from 'node:fs'
import { fillChat, goOnChatting } from './probes/chat.ts'
import { gitStatus, simpleGitCommit } from './probes/git.ts'
import { checkpointAndRollBack, openSandbox } from './probes/sandbox.ts'
import { runSteps } from './probes/steps.ts'
import { fillStore, query } from './probes/stored-plans.ts'

const PROBES = {
  runSteps,
  openSandbox,
  checkpointAndRollBack,
  gitStatus,
  simpleGitCommit,
  fillStore,
  query,
  fillChat,
  goOnChatting,
}

export type Probes = typeof PROBES

const [name, job = '', resultFile = ''] = process.argv.slice(2)
const reading = await PROBES[name as keyof Probes](JSON.parse(job) as never)
writeFileSync(resultFile, JSON.stringify(reading))
// Some peers leave timers running.
process.exit()
