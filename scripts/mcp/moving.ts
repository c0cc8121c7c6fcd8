import { z } from 'zod'
import { KEEPS, patient, planTool, RUNS, type Tool, text } from './tool.ts'

// No tool here calls `resume`, `approve` or `prompt`, each of which would give a person's consent.

const checkpointName = text.describe('"base", the name of a step, a label, or the id of a checkpoint')

const checkpoint = planTool(
  {
    name: 'checkpoint',
    description: "Save the sandbox's files as they are, so that you can roll back to them.",
    annotations: KEEPS,
    input: { label: text.optional().describe('A name to roll back by') },
  },
  (plan, { label }, { desk, patience }) => desk.follow(plan, plan.checkpoint({ label }), patience),
)

const validate = planTool(
  {
    name: 'validate',
    description: "Run the plan's checks on the sandbox as it is.",
    annotations: RUNS,
    input: patient,
  },
  (plan, _, { desk, patience }) => desk.follow(plan, plan.validate(), patience),
)

const execute = planTool(
  {
    name: 'execute',
    description: 'Run the steps that are left, after a rollback or a pause. It stops at a step that needs approval.',
    annotations: RUNS,
    input: patient,
  },
  (plan, _, { desk, patience }) => desk.follow(plan, plan.execute({ mayApply: false }), patience),
)

const retry = planTool(
  {
    name: 'retry',
    description: 'After a failure, go on from the first unfinished step.',
    annotations: RUNS,
    input: {
      reload: z.boolean().optional().describe("Read the action's file again, if you have mended it"),
      from_start: z.boolean().optional().describe('Run every step again'),
      fresh: z.boolean().optional().describe("Make the unfinished step's recorded calls again"),
      ...patient,
    },
  },
  async (plan, { reload, from_start: fromStart, fresh }, { desk, patience }) => {
    const mayApply = desk.allowApply && !fromStart && (await plan.status()).phase === 'apply'
    return desk.follow(
      plan,
      plan.retry({ reload, fromStart, fresh, mayApply, through: mayApply ? undefined : 'execute' }),
      patience,
    )
  },
)

const rollback = planTool(
  {
    name: 'rollback',
    description:
      'Take the sandbox and the plan back to a checkpoint, and run the undos of later steps. What it leaves is kept as a checkpoint too.',
    annotations: RUNS,
    input: { checkpoint: checkpointName, dry_run: z.boolean().optional().describe('Only report'), ...patient },
  },
  (plan, { checkpoint, dry_run: dryRun }, { desk, patience }) =>
    desk.follow(plan, plan.rollback(checkpoint, { dryRun }), patience, ({ changesReverted, impact, undos }) => ({
      changesReverted,
      impact,
      undos,
      ...(dryRun && { dryRun }),
    })),
)

const sync = planTool(
  {
    name: 'sync',
    description: "Merge the project's newer work into the sandbox. Conflicts are left there as markers.",
    annotations: KEEPS,
    input: patient,
  },
  (plan, _, { desk, patience }) => desk.follow(plan, plan.sync(), patience, ({ conflicts }) => ({ conflicts })),
)

const pause = planTool(
  { name: 'pause', description: 'Stop the running step at once.', annotations: KEEPS, input: {} },
  (plan, _, { desk, patience }) => desk.follow(plan, plan.pause({ now: true }), patience),
)

const cancel = planTool(
  {
    name: 'cancel',
    description: "End the plan for good, run its steps' undos and remove its sandbox. Its checkpoints stay.",
    annotations: RUNS,
    input: { reason: text.optional(), ...patient },
  },
  (plan, { reason }, { desk, patience }) => desk.follow(plan, plan.cancel({ reason }), patience),
)

export const apply = planTool(
  {
    name: 'apply',
    description: "Commit the plan's changes to the user's project, wholly or not at all. Its checks must pass.",
    annotations: RUNS,
    input: {
      message: text.optional().describe('The commit message'),
      branch: text.optional().describe('Write a new branch, and leave the checkout alone'),
      expect_checkpoint: checkpointName.optional().describe('Refuse if the sandbox has moved since this checkpoint'),
      ...patient,
    },
  },
  (plan, { message, branch, expect_checkpoint: expectCheckpoint }, { desk, patience }) =>
    desk.follow(plan, plan.apply({ message, branch, expectCheckpoint }), patience),
)

export const moving: Tool[] = [checkpoint, validate, execute, retry, rollback, sync, pause, cancel]
