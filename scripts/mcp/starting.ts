import { z } from 'zod'
import type { PlanHandle, Runtime } from '../../index.ts'
import { patient, RUNS, type Tool, text, tool } from './tool.ts'

const ACTION_FILE = /\.(ya?ml|json)$/i

const project = text.optional().describe("The project's folder. Default: the server's working folder")

const settings = {
  project,
  setup: text.optional().describe("A command that installs the dependencies. Default: the project's .planchart.yaml"),
  checks: z.array(text).optional().describe("Commands that must succeed, besides the project's own"),
}

type Settings = z.output<z.ZodObject<typeof settings>> & { description: string }

/** An agent may add checks, and cannot leave out those that the project asks for. */
async function blank({ plans, projects }: Runtime, { checks, ...rest }: Settings): Promise<PlanHandle> {
  const config = checks && (await projects.config(rest.project))
  return plans.blank({ ...rest, ...(checks && { checks: [...checks, ...(config?.checks ?? [])] }) })
}

const openSandbox = tool(
  {
    name: 'open_sandbox',
    description:
      'Make a private copy of the project, with its uncommitted work, for you to edit under sandbox_path with your own tools. The project stays as it is.',
    annotations: RUNS,
    input: { description: text.describe('What the work is. It becomes the commit message'), ...settings, ...patient },
  },
  async ({ wait_seconds: _, ...given }, { desk, patience }) => {
    const plan = await blank(desk.runtime, given)
    return desk.follow(plan, plan.open(), patience)
  },
)

const startPlan = tool(
  {
    name: 'start_plan',
    description: "Run an action's steps and checks in a new sandbox, with a checkpoint after each step.",
    annotations: RUNS,
    input: {
      action: text.describe('The path of an action file (.yaml or .json), or the name of a registered action'),
      args: z.record(z.string(), z.unknown()).optional().describe("The action's arguments"),
      project,
      key: text.optional().describe('If a plan has this key, that one is carried on and no new one is made'),
      confine: z.boolean().optional().describe('Let its commands write only to the sandbox'),
      ...patient,
    },
  },
  async ({ action, project: path = '.', args, key, confine }, { desk, patience }) => {
    const { plans, actions, projects } = desk.runtime
    const options = { args, key, confine }
    const isFile = ACTION_FILE.test(action)
    if (isFile) await plans.checkFile(action, { path }, options)
    const { action: used, replaced } = isFile ? await actions.replace(action) : { action: await actions.get(action) }
    const plan = await plans.use(used.name, { ...options, projects: [(await projects.at(path)).name] })
    if (replaced && replaced.file !== used.file) {
      desk.jobs.addNews(plan, [`This file has replaced the action ${used.name}, from ${replaced.file ?? 'a program'}.`])
    }
    return desk.follow(plan, plan.carryOn({ mayApply: false }), patience)
  },
)

export const starting: Tool[] = [openSandbox, startPlan]
