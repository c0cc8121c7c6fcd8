import { mkdir, rm } from 'node:fs/promises'
import { join } from 'node:path'
import type { Report } from '../../machines/events.ts'
import { LISTED_STEPS } from '../../machines/history.ts'
import type { Choice } from '../../machines/records.ts'
import { filesIn, sandboxesOf } from '../../store/folders.ts'
import { Checkout } from '../../store/git/index.ts'
import { stepsOf } from '../../store/input/arguments.ts'
import { loadInput } from '../../store/input/load.ts'
import { projectOf } from '../owner/sandbox.ts'
import { contextOf } from './context.ts'
import { Try } from './try.ts'
import type { Work } from './work.ts'

function choiceOf(count: number, reasons: Pick<Choice, 'rationale' | 'alternatives' | 'confidence'>): Choice {
  const chosenOption = count === 1 ? '1 step' : `${count} steps`
  return { decisionType: 'strategy_choice', question: 'Which steps will do it?', chosenOption, ...reasons }
}

/** A strategist looks at a copy of the project that is thrown away afterwards. */
async function inCopy<Value>(work: Work, use: (cwd: string) => Promise<Value>): Promise<Value> {
  const { plan, services, sandbox } = work
  const parent = join(sandboxesOf(services.dataDir, plan.id), 'strategy')
  const folder = join(parent, services.stamp().id)
  try {
    if (plan.project) {
      const project = await projectOf(services, plan)
      const { commit } = await sandbox.repository.snapshot(project)
      await new Checkout(sandbox.repository, folder).create({ commit, base: commit }, project)
    } else await mkdir(filesIn(folder), { recursive: true, mode: 0o700 })
    return await use(join(filesIn(folder), plan.project?.identity.subfolder ?? ''))
  } finally {
    await rm(parent, { recursive: true, force: true, maxRetries: 3 })
  }
}

export async function strategize(work: Work): Promise<Report> {
  await work.durable()
  await work.services.fault('strategize.working')
  const { action, args } = work.history.definition
  if (action.strategyActor === LISTED_STEPS) {
    const steps = stepsOf(action, args)
    const choice = choiceOf(steps.length, { rationale: 'The action lists them.', confidence: 1 })
    return { type: 'STRATEGIZED', steps, listed: true, choice }
  }

  const [{ actor, mode }, input] = await Promise.all([
    work.services.cast.get(action.strategyActor, 'strategize'),
    loadInput(),
  ])
  const { steps, ...reasons } = await inCopy(work, (cwd) => {
    const attempt = new Try(work, { title: `Strategist ${action.strategyActor}`, label: 'strategize', mode, cwd })
    return attempt.run(async () => input.parseStrategy(await actor.strategize?.(contextOf(attempt))))
  })
  return { type: 'STRATEGIZED', steps, listed: false, choice: choiceOf(steps.length, reasons) }
}
