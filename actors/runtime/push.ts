import type { PlanCommand } from '../../machines/model/command.ts'
import type { Applied } from '../../machines/model/files.ts'
import { isPushing, mayPush, owesPush } from '../../machines/model/landing.ts'
import type { ApplyRequest, Plan } from '../../machines/model/plan.ts'
import { withoutGitVariables } from '../../store/git/index.ts'
import { printable } from '../../store/logs/printable.ts'
import { Secrets } from '../../store/secrets.ts'
import type { PlanScope } from '../activities/activity.ts'
import { ownerMarker, projectOf, rootOf } from '../plans/files.ts'
import { ProcessGroups } from '../processes/index.ts'
import { runCommand } from '../processes/run.ts'

// A push comes after the apply, which is whole without it. So it is no activity: the plan is `applied` however it ends.

const KEPT_CHARACTERS = 4096
const SHOWN_LINES = 5
const STOPPED = 'It was cut short.'
const OUTRUN = /\((fetch first|non-fast-forward)\)/
const GOING_ON = new Set<PlanCommand['name']>(['retry', 'resume', 'recover', 'take'])

/** Whether a command on an applied plan stands for a push: it asks for one, or carries on one that has not ended well. */
export function asksToPush(
  { name, request, apply }: Pick<PlanCommand, 'name' | 'apply'> & { request?: ApplyRequest | string },
  plan: Plan,
): boolean {
  const asked = typeof request === 'object' ? request : apply
  return asked ? asked.push === true && mayPush(plan) : GOING_ON.has(name) && owesPush(plan)
}

function fail({ planActor }: PlanScope, remote: string | null, reason: string): void {
  const error = `The commit was made, but not pushed. ${new Secrets(process.env).mask(reason)}`
  planActor.send({ type: 'PUSHED', remote, error })
}

/** Only the command that asked for a push makes it, so one that its owner did not live to end waits to be asked for again. */
export function giveUpPush(scope: PlanScope): void {
  if (isPushing(scope.planActor.plan)) fail(scope, null, STOPPED)
}

function reasonIn(output: string, remote: string, branch: string): string {
  if (OUTRUN.test(output))
    return `${remote} has commits on ${branch} that the project lacks. Pull them, then push again.`
  const lines = printable(output).split('\n')
  return lines
    .filter((line) => line.trim() !== '' && !line.startsWith('hint:'))
    .slice(-SHOWN_LINES)
    .join('\n')
}

/** It is the user's own `git push`, with their credentials and their pre-push hook, which git-lfs needs. */
export async function pushIfDue(scope: PlanScope, signal: AbortSignal): Promise<void> {
  const { planActor, services, workspace } = scope
  const { plan } = planActor
  if (!isPushing(plan)) return
  await planActor.durable()
  const { commit, branch } = plan.applied as Applied & Record<'commit' | 'branch', string>
  let remote: string | null = null
  try {
    const project = await projectOf(services, plan)
    remote = await workspace.repository.remoteOf(project, branch)
    const tip = await workspace.repository.commitToPush(project, { commit, branch, remote })
    if (tip === null) return planActor.send({ type: 'PUSHED', remote, error: null })
    let output = ''
    const { exitCode } = await runCommand({
      // With a refspec of ours, which has no `+`, no setting can make git force it.
      argv: ['git', 'push', '--no-follow-tags', '--', remote, `${tip}:refs/heads/${branch}`],
      cwd: rootOf(plan, project),
      env: {
        ...withoutGitVariables(process.env),
        LANGUAGE: 'C',
        GIT_TERMINAL_PROMPT: '0',
        PLANCHART_OWNER: ownerMarker(planActor.owner, plan.id),
      },
      signal,
      groups: new ProcessGroups(services.dataDir, plan.id, services),
      onOutput: (_, chunk) => void (output = (output + chunk.toString()).slice(-KEPT_CHARACTERS)),
    })
    if (exitCode === 0) planActor.send({ type: 'PUSHED', remote, error: null })
    else fail(scope, remote, signal.aborted ? STOPPED : reasonIn(output, remote, branch))
  } catch (error) {
    fail(scope, remote, (error as Error).message)
  }
}
