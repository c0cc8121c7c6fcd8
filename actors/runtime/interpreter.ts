import type { ActivityName } from '../../machines/model/plan.ts'
import type { Report } from '../../machines/plan/events.ts'
import type { Transition } from '../../machines/plan/snapshot.ts'
import { Activity, type PlanScope } from '../activities/activity.ts'
import { ACTIVITIES, staysInside } from '../activities/index.ts'
import { RunContext } from '../activities/run-context.ts'
import { loadInput } from '../input/load.ts'
import { view } from '../plans/view.ts'
import type { PlanActor } from './plan-actor.ts'

/**
 * Does what the chart commands, and decides nothing. An activity starts once the commit that commanded it is on disk
 * and the one before it has wound down, and is stopped when the chart moves on. One that follows the gate and does
 * nothing outside this process has no need to wait, and its report shares the gate's commit.
 */
export class Interpreter {
  readonly #scope: PlanScope
  readonly #planActor: PlanActor
  #current: Activity | undefined
  #run: RunContext | undefined
  #idle: Promise<void> = Promise.resolve()
  #live = 0

  constructor(scope: PlanScope, planActor: PlanActor) {
    this.#scope = scope
    this.#planActor = planActor
    planActor.subscribe((transition) => this.#follow(transition))
  }

  /** Resolves when every activity that has been commanded so far has ended. */
  get idle(): Promise<void> {
    return this.#idle
  }

  /** True also of one that has been stopped, and may still be writing. */
  get hasLiveActivity(): boolean {
    return this.#live > 0
  }

  #follow({ plan, start }: Transition): void {
    const followsGate = this.#current?.name === 'checking'
    if (this.#current && (start || plan.activity !== this.#current.name || this.#planActor.failure)) {
      if (this.#current.name === 'checking' || start === 'checking' || !plan.activity) this.#run = undefined
      this.#current.stop()
      this.#current = undefined
    }
    if (start) this.#start(start, followsGate && staysInside(this.#scope, start))
  }

  #start(name: ActivityName, sharesCommit: boolean): void {
    if (sharesCommit) this.#planActor.committer.linger()
    const activity = new Activity(this.#scope, name)
    this.#current = activity
    this.#live++
    this.#idle = this.#idle.then(async () => {
      const report = await this.#perform(activity, sharesCommit)
      this.#live--
      if (report) this.#deliver(activity, report)
    })
  }

  async #perform(activity: Activity, sharesCommit: boolean): Promise<Report | undefined> {
    try {
      if (!sharesCommit) await activity.durable()
      if (this.#run) activity.run = this.#run
      else if (activity.name !== 'restoring') await this.#beginRun(activity)
      return await ACTIVITIES[activity.name](activity)
    } catch (thrown) {
      return activity.isStopped ? undefined : activity.failureOf(thrown)
    }
  }

  /** The host chooses the environment anew at the gate, behind it, and after each backoff. */
  async #beginRun(activity: Activity): Promise<void> {
    const { services, planActor, history } = activity
    const given =
      services.env && (await loadInput()).parseEnvironment(await services.env(view(services, planActor.entry)))
    activity.run = this.#run = new RunContext(given ?? process.env, history.definition.args)
    await services.fault(activity.name === 'checking' ? 'gate.checking' : `${activity.phase}.working`)
  }

  /** A report that the chart does not take, or that leads nowhere, fails the plan. */
  #deliver(activity: Activity, report: Report): void {
    if (activity.isStopped) return
    try {
      activity.send(report)
      if (this.#current === activity) throw this.#planActor.refusalOf(report.type)
    } catch (error) {
      if (report.type === 'FAILED') this.#planActor.lose(error as Error)
      else this.#deliver(activity, activity.failureOf(error))
    }
  }
}
