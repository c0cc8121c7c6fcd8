import type { Outcome, PlanHandle, PlanView, Runtime } from '../../index.ts'
import { Jobs, type Patience } from './jobs.ts'

export function isAtWork({ state, substate, activity }: PlanView): boolean {
  return state === 'processing' || activity !== null || (state === 'queued' && substate !== 'waiting')
}

/** What the tools share: the runtime, the work that goes on between requests, and one way to say how a plan stands. */
export class Desk {
  readonly runtime: Runtime
  readonly allowApply: boolean
  readonly jobs = new Jobs()

  constructor(runtime: Runtime, allowApply: boolean) {
    this.runtime = runtime
    this.allowApply = allowApply
  }

  /** Waits for a move as long as it may, and says how the plan then stands. `more` picks from the move's own report. */
  async follow<Report extends Outcome>(
    plan: PlanHandle,
    move: Promise<Report>,
    patience: Patience,
    more?: (report: Report) => object,
  ): Promise<object> {
    const outcome = await this.jobs.start(plan, move, patience)
    return { ...(await this.standing(plan, outcome?.warnings)), ...(outcome && more?.(outcome)) }
  }

  /** A model pays for every word, so this is the part of a plan's status that it can act on. */
  async standing(plan: PlanHandle, warnings: string[] = []): Promise<object> {
    // A job that ends during the read must not leave an old state looking final.
    const hadJob = this.jobs.has(plan)
    const view = await plan.status()
    const { planId, title, phase, state, activity, totalSteps, validated, sandboxPath, lastCheckpointId } = view
    const atWork = hadJob || isAtWork(view)
    const told = [...this.jobs.takeNews(plan), ...warnings]
    const error = view.errorMessage !== null && { message: view.errorMessage, hint: view.errorDetails?.recoveryHint }
    return {
      planId,
      title,
      phase,
      state,
      atWork,
      activity,
      stepsDone: view.lastCompletedStep + 1,
      totalSteps,
      validated,
      sandboxPath,
      lastCheckpointId,
      ...(error && { error }),
      ...(state === 'paused' && { waitingFor: view.waitingFor }),
      ...(view.childPlans.length > 0 && { childPlans: view.childPlans }),
      ...(view.applied && { applied: view.applied }),
      ...(told.length > 0 && { warnings: told }),
      next: atWork ? 'It is at work. Call wait.' : this.#advice(view),
    }
  }

  /** In terms of the tools, and of the user where no tool will do. */
  #advice({ planId, phase, state, waitingFor, totalSteps, validated, nextCommands }: PlanView): string {
    const ask = (what: string, command = nextCommands[0]): string =>
      `Only the user can ${what}. Tell them, and give them this command: ${command}`
    const apply = this.allowApply ? 'Call apply.' : ask('apply it', this.runtime.commandLine('plan apply', planId))
    if (state === 'applied' || state === 'cancelled') return 'Nothing: the plan is over.'
    if (waitingFor?.reason === 'approval' && waitingFor.requestId) {
      // The agent can go on changing the plan, so the command is good only for what it has shown.
      return ask('approve this', this.runtime.commandLine('plan approve', planId, '--request', waitingFor.requestId))
    }
    if (waitingFor?.reason === 'answer') return ask('answer this')
    if (waitingFor?.reason === 'children') return 'A child plan is waiting. Call status on each child.'
    if (waitingFor?.reason === 'timer' || waitingFor?.reason === 'signal') return 'Call execute once the wait is over.'
    if (phase === 'apply') {
      const again = this.allowApply ? 'call retry' : 'call validate'
      return `The apply has stopped. Call errors, and after a conflict sync. Mend the cause, and ${again}.`
    }
    if (state === 'errored') {
      return 'Call errors or logs, and mend the cause. Then call retry, or validate if only a check has failed.'
    }
    if (state === 'complete' && phase === 'execute' && validated) return `Its checks have passed. ${apply}`
    const isByHand = phase === 'execute' && (state === 'complete' || totalSteps === 0)
    return isByHand ? 'Edit the files under sandbox_path. Then call validate.' : 'Call execute to carry it on.'
  }
}
