import { existsSync } from 'node:fs'
import { WorkError } from '../../machines/model/errors.ts'
import type { ProjectIdentity } from '../../machines/model/files.ts'
import type { History } from '../../machines/model/history.ts'
import { isFinal, type Plan, positionOf } from '../../machines/model/plan.ts'
import { nextCommands } from '../../machines/plan/advice.ts'
import { sandboxesOf, sandboxOf } from '../../store/folders.ts'
import { Checkout, identifyProject, isSameProject } from '../../store/git/index.ts'
import { type Entry, isDetached } from '../../store/journal.ts'
import { isPortable, repositoryOf } from '../plans/files.ts'
import { asInterrupted } from '../plans/ownership.ts'
import type { PlanRouter } from '../runtime/router.ts'
import type { Services } from '../services.ts'
import { lostCheckpoints } from './checkpoints.ts'
import { custodyOf, isDamage } from './survey.ts'

export interface Finding {
  /** The list may grow. */
  check: 'git' | 'folder' | 'store' | 'journal' | 'owner' | 'apply' | 'project' | 'checkpoints' | 'sandbox' | 'leftover'
  planId: string | null
  /** What is wrong, and what is left. */
  message: string
  /** What to run. Null where no command helps, or none is needed. */
  command: string | null
}

type Problem = Omit<Finding, 'planId'>

/** Finds what is wrong with one plan at a time, and writes nothing. */
export class Examiner {
  readonly #services: Services
  readonly #router: PlanRouter
  readonly #hasGit: boolean
  /** Many plans share a project. */
  readonly #identities = new Map<string, ReturnType<typeof identifyProject>>()

  constructor(services: Services, router: PlanRouter, hasGit: boolean) {
    this.#services = services
    this.#router = router
    this.#hasGit = hasGit
  }

  damaged(planId: string, reason: string): Finding {
    const folder = sandboxesOf(this.#services.dataDir, planId)
    const left = existsSync(folder) ? ` Its files are in ${folder}: copy what you need before you remove it.` : ''
    const message = reason.replace(/ Run `.*$/, '') + left
    return { check: 'journal', planId, message, command: this.#services.commandLine('gc --plan', planId) }
  }

  async examine(entry: Entry): Promise<Finding[]> {
    const { id: planId } = entry
    try {
      return (await this.#problems(entry)).flatMap((problem) => (problem ? { planId, ...problem } : []))
    } catch (error) {
      if (!isDamage(error)) throw error
      // A plan that `gc` removes meanwhile also reads as one that has lost its events.
      return (await this.#services.journal.find(planId).catch(() => entry)) ? [this.damaged(planId, error.message)] : []
    }
  }

  async #problems(entry: Entry): Promise<(Problem | undefined)[]> {
    const history = await this.#services.journal.history(entry)
    const custody = await custodyOf(this.#services, this.#router, entry)
    const { body: plan } = custody === 'orphaned' ? asInterrupted(entry) : entry
    const orphan = custody === 'orphaned' ? this.#orphan(entry, plan) : undefined
    if (!plan.project || !this.#hasGit) return [orphan]
    const checkpoints = await this.#checkpoints(plan, history)
    const sandbox = custody === 'free' && !checkpoints ? await this.#sandbox(plan) : undefined
    return [orphan, await this.#project(plan), checkpoints, sandbox]
  }

  #next(plan: Plan): string {
    return nextCommands(plan, this.#services.planCommandLine)[0] ?? this.#services.commandLine('gc')
  }

  #orphan(entry: Entry, seen: Plan): Problem {
    const { body: stored } = entry
    const command = isDetached(entry) ? this.#services.commandLine('worker') : this.#next(seen)
    if (stored.applyIntent) {
      const message =
        `Plan ${stored.id} was cut short while writing to project ${stored.project?.name}, which may be partly ` +
        'written. The next command finishes or undoes that.'
      return { check: 'apply', message, command }
    }
    const left = `${stored.nextStep} of ${stored.totalSteps} steps are checkpointed.`
    return { check: 'owner', message: `Plan ${stored.id} lost its owner in ${positionOf(stored)}. ${left}`, command }
  }

  async #project(plan: Plan): Promise<Problem | undefined> {
    if (!plan.project || isFinal(plan)) return undefined
    const { name, identity, remote } = plan.project
    // If its entry is damaged, that is the store's finding, and no fault of the plan's.
    const project = await this.#services.catalog.projects.find(name).catch(() => undefined)
    if (remote) {
      if (project?.remote === remote.url) return undefined
      const message = `Plan ${plan.id} needs project ${name}, which is no longer registered at ${remote.url}.`
      return {
        check: 'project',
        message,
        command: this.#services.commandLine('project create', name, '--remote URL --update'),
      }
    }
    const found = project && (await this.#identify(project.path, identity))
    if (found && isSameProject(identity, found)) return undefined
    const there = found ? 'is another repository now' : 'is gone or cannot be read'
    const fault = project ? `whose folder, ${project.path}, ${there}` : 'which is no longer registered'
    const message = `Plan ${plan.id} needs project ${name}, ${fault}. Its checkpoints do not depend on it.`
    return {
      check: 'project',
      message,
      command: this.#services.commandLine('project create', name, '--path DIR --update'),
    }
  }

  #identify(path: string, known: ProjectIdentity): ReturnType<typeof identifyProject> {
    const key = JSON.stringify([path, known])
    const identity = this.#identities.get(key) ?? identifyProject(path, process.env, [known]).catch(() => undefined)
    this.#identities.set(key, identity)
    return identity
  }

  async #checkpoints(plan: Plan, history: History): Promise<Problem | undefined> {
    const lost = await lostCheckpoints(repositoryOf(this.#services, plan), history).catch((error: unknown) => {
      if (plan.project?.remote && error instanceof WorkError) return error
      throw error
    })
    if (lost instanceof WorkError) return { check: 'checkpoints', message: lost.message, command: null }
    if (lost.size === 0) return undefined
    const commandLine = this.#services.planCommandLine(plan.id)
    const fault = `Plan ${plan.id} has lost the files of ${lost.size} of its ${history.checkpoints.size} checkpoints.`
    const advise = (left: string, command: string | null): Problem => {
      return { check: 'checkpoints', message: `${fault} ${left}`, command }
    }
    if (isFinal(plan)) return advise('It has finished.', this.#services.commandLine('gc --plan', plan.id))
    if (!plan.head || !lost.has(plan.head.id)) return advise('It can go on, but not back to those.', null)
    const newest = history.lineage().findLast(({ checkpointId }) => !lost.has(checkpointId))
    if (!newest) return advise('No live one can be restored.', commandLine('replan'))
    return advise(`The newest that can be restored is "${newest.label}".`, commandLine('rollback', newest.checkpointId))
  }

  async #sandbox(plan: Plan): Promise<Problem | undefined> {
    if (!plan.head?.revision || isFinal(plan) || isPortable(this.#services, plan)) return undefined
    const checkout = new Checkout(
      repositoryOf(this.#services, plan),
      sandboxOf(this.#services.dataDir, plan),
      plan.project?.folder,
    )
    if (await checkout.exists()) return undefined
    const message = `The sandbox of plan ${plan.id} is gone. It is made again from the last checkpoint when it is needed.`
    return { check: 'sandbox', message, command: this.#next(plan) }
  }
}
