import { z } from 'zod'
import { printable } from '../../index.ts'
import { isAtWork } from './desk.ts'
import { patient, planTool, READS, type Tool, text, tool } from './tool.ts'

/** Of one answer, which has to fit in a model's context beside its work. */
const MAX_CHARACTERS = 30_000
const MAX_ITEMS = 200
const MAX_ERRORS = 3

function tail(whole: string, length: number): string {
  return whole.length > length ? `[the start is left out]\n${whole.slice(-length)}` : whole
}

const status = planTool(
  { name: 'status', description: 'How a plan stands now, and what to do next.', annotations: READS, input: {} },
  (plan, _, { desk }) => desk.standing(plan),
)

const wait = planTool(
  {
    name: 'wait',
    description: 'Wait until a plan is no longer at work, or the time is up, and give its status.',
    annotations: READS,
    input: patient,
  },
  async (plan, _, { desk, patience }) => {
    await desk.jobs.wait(plan, patience)
    return desk.standing(plan)
  },
)

const listPlans = tool(
  {
    name: 'list_plans',
    description: 'The 20 newest plans of a project.',
    annotations: READS,
    input: { project: text.optional().describe("Its folder. Default: the server's working folder") },
  },
  async ({ project = '.' }, { desk }) => {
    const { plans } = await desk.runtime.plans.list({ folder: project, limit: 20 })
    return {
      plans: plans.map((plan) => {
        const { planId, title, phase, state } = plan
        return { planId, title, phase, state, atWork: isAtWork(plan) }
      }),
    }
  },
)

const checkpoints = planTool(
  { name: 'checkpoints', description: "A plan's checkpoints, oldest first.", annotations: READS, input: {} },
  async (plan) => {
    const all = (await plan.checkpoints()).checkpoints
    const shown = all.slice(-MAX_ITEMS).map(({ checkpointId, kind, label, superseded }) => ({
      checkpointId,
      kind,
      label,
      superseded,
    }))
    return { checkpoints: shown, total: all.length }
  },
)

const diff = planTool(
  {
    name: 'diff',
    description: 'What the plan would change in the project, with the edits that have no checkpoint yet.',
    annotations: READS,
    input: {
      from: text.optional().describe('A checkpoint. Default: the project'),
      to: text.optional().describe('A checkpoint. Default: the sandbox as it is'),
      paths: z.array(text).optional().describe('Only these files or folders'),
      patch: z.boolean().optional().describe('With false, only the files are listed'),
    },
  },
  async (plan, { from, to, paths, patch: withPatch }) => {
    const { files, patch } = await plan.diff({ from, to, paths, patch: withPatch, renames: true })
    const isCut = files.length > MAX_ITEMS || patch.length > MAX_CHARACTERS
    return {
      files: files.slice(0, MAX_ITEMS).map(({ path, status, additions, deletions, renamedFrom }) => ({
        path,
        status,
        additions,
        deletions,
        ...(renamedFrom !== null && { renamedFrom }),
      })),
      totalFiles: files.length,
      patch: patch.slice(0, MAX_CHARACTERS),
      ...(isCut && { truncated: 'This is only the start. Ask for fewer files with paths.' }),
    }
  },
)

const errors = planTool(
  {
    name: 'errors',
    description: "A plan's latest failures, newest first, each with the end of its output and a hint.",
    annotations: READS,
    input: {},
  },
  async (plan) => {
    const all = (await plan.errors()).errors
    const shown = all.slice(-MAX_ERRORS).map(({ errorCategory, errorPhase, message, traceback, recoveryHint, at }) => ({
      category: errorCategory,
      phase: errorPhase,
      message,
      hint: recoveryHint,
      at,
      traceback: tail(traceback, MAX_CHARACTERS / MAX_ERRORS),
    }))
    return { errors: shown.toReversed(), total: all.length }
  },
)

const logs = planTool(
  {
    name: 'logs',
    description: "The end of what a plan's steps, setup and checks have printed, also while they run.",
    annotations: READS,
    input: { step: text.optional().describe('Only the step of this name') },
  },
  async (plan, { step }) => {
    let [log, heading] = ['', '']
    for await (const entry of plan.streamLogs({ step })) {
      const own = `--- ${entry.label}, try ${entry.try} ---\n`
      if (own !== heading) log += (log === '' || log.endsWith('\n') ? '' : '\n') + (heading = own)
      log += entry.text
      if (log.length > 4 * MAX_CHARACTERS) log = log.slice(-2 * MAX_CHARACTERS)
    }
    return { log: printable(tail(log, MAX_CHARACTERS)) }
  },
)

export const reading: Tool[] = [status, wait, listPlans, checkpoints, diff, errors, logs]
