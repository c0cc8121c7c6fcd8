import { PlanchartError, WorkError } from '../../machines/errors.ts'
import type { Report } from '../../machines/events.ts'
import type { Applied, ApplyIntent } from '../../machines/files.ts'
import { listPaths } from '../../machines/paths.ts'
import type { Project } from '../../store/catalog/projects.ts'
import { fillProse } from '../../store/input/arguments.ts'
import { conflictsOf, projectOf, warn } from '../owner/sandbox.ts'
import { takeApplyTurn } from './apply-lock.ts'
import { openSandbox } from './setup.ts'
import { validate } from './validate.ts'
import type { Work } from './work.ts'

/** How often the project may change under an apply before we give up on it holding still. */
const MAX_ROUNDS = 5

class MergeConflict extends WorkError {
  override readonly name = 'MergeConflict'

  constructor(what: string, paths: string[], hint?: string) {
    super('merge_conflict', `${what}: ${listPaths(paths)}`, { hint, output: paths.join('\n') })
  }
}

function commitMessage({ plan, history }: Work): string {
  const { action, args } = history.definition
  const subject = plan.applyRequest.message ?? (fillProse(action, args).description.trim() || action.name)
  return `${subject}\n\nPlan-Id: ${plan.id}\n`
}

/** Merges, validates and builds the commit. The project is only read. */
async function prepare(work: Work, project: Project): Promise<ApplyIntent> {
  const { repository } = work.sandbox
  const { head, validated, applyRequest } = work.plan
  if (!head?.revision) throw new Error('A plan that has executed has a checkpoint')
  const { revision } = head

  const marked = await conflictsOf(work.services, work.plan)
  if (marked.length > 0) {
    throw new MergeConflict('Conflict markers are left in', marked, 'Resolve them in the sandbox, then retry.')
  }
  const prepared = await repository.prepareApply({
    revision,
    project,
    mode: applyRequest.mode,
    message: commitMessage(work),
  })
  if ('conflicts' in prepared) {
    if (prepared.conflicts.length > 0)
      throw new MergeConflict('The project and the plan both changed', prepared.conflicts)
    const hint = 'Move them out of the way, then retry.'
    throw new MergeConflict('The plan would overwrite ignored files', prepared.ignoredInTheWay, hint)
  }

  const hasPassed = prepared.sameTree && validated === revision.commit
  if (!hasPassed && work.history.definition.action.validations.length > 0) {
    await openSandbox(work)
    await validate(work, prepared.merged)
  }
  warn(work, prepared.warnings)
  const startBranch = work.history.checkpoints.get(work.plan.baseId ?? '')?.branch
  if (applyRequest.mode.kind !== 'branch' && startBranch !== undefined && prepared.branch !== startBranch) {
    const [then, now] = [startBranch, prepared.branch].map((name) => (name ? `branch ${name}` : 'a detached HEAD'))
    warn(work, [`The plan began on ${then}, and is applied to ${now}.`])
  }
  return prepared.intent
}

/** Wholly or not at all. Gives null if the project changed first. */
async function write(work: Work, project: Project, intent: ApplyIntent): Promise<Applied | null> {
  const { repository } = work.sandbox
  work.send({ type: 'INTEND', intent })
  await work.durable()
  try {
    const written = await repository.writeApply(intent, project)
    if (written !== 'moved') return written
  } catch (error) {
    const settled = await repository.settleApply(intent, project).catch((cause: Error) => {
      // The intent stays open, so the next command settles it before anything else.
      const message = `Apply was cut short and could not be settled: ${cause.message}`
      work.tenure.held.fail(new PlanchartError('IO_ERROR', message, { cause }))
      throw cause
    })
    warn(work, settled.warnings)
    if (settled.applied) return settled.applied
    work.send({ type: 'WITHDRAW' })
    throw error
  }
  work.send({ type: 'WITHDRAW' })
  return null
}

export async function apply(work: Work): Promise<Report> {
  await work.durable()
  await work.services.fault('apply.working')
  if (!work.plan.project) return { type: 'APPLIED', applied: { branch: null, commit: null, filesChanged: 0 } }

  const project = await projectOf(work.services, work.plan)
  await work.sandbox.save(work)
  await takeApplyTurn(work, project)
  for (let round = 0; round < MAX_ROUNDS; round++) {
    const applied = await write(work, project, await prepare(work, project))
    if (applied) return { type: 'APPLIED', applied }
  }
  const hint = 'Stop whatever is writing to it, then retry.'
  throw new WorkError('resource', `The project changed during each of ${MAX_ROUNDS} tries to apply`, { hint })
}
