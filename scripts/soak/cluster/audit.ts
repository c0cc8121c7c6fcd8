import { execFileSync } from 'node:child_process'
import { readFileSync } from 'node:fs'
import type { JournalEvent, PlanHandle } from '../../../index.ts'

export interface Fault {
  kind: 'kill' | 'freeze'
  pid: number | undefined
  at: number
}

interface Evidence {
  remote: string
  /** A line for each start of a step: its plan, its index, and the time in seconds. */
  ledger: string
  faults: Fault[]
  steps: number
}

export interface Audit {
  applied: number
  /** Each broken promise. */
  problems: string[]
  /** For each takeover, shortest first: from the kill or freeze until another worker has the plan at work again. */
  takeoversMs: number[]
}

function takeoversIn(events: JournalEvent[], faults: Fault[]): number[] {
  return events.flatMap((event, index) => {
    if (event.type !== 'error.recorded') return []
    const fault = faults.findLast(
      ({ pid, at }) => at <= Date.parse(event.at) && event.error.message.includes(`process ${pid} `),
    )
    const resumed = events.slice(index).find((each) => each.type === 'plan.state_changed' && /processing/.test(each.to))
    return fault && resumed ? Date.parse(resumed.at) - fault.at : []
  })
}

function stepProblems(events: JournalEvent[], step: number, startsAt: number[]): string[] {
  const records = (type: 'step.started' | 'step.completed'): JournalEvent[] =>
    events.filter((event) => event.type === type && event.stepIndex === step)
  const [finished, ...again] = records('step.completed')
  if (!finished || again.length > 0) return [`step ${step} is not recorded exactly once`]
  if (startsAt.some((at) => at > Date.parse(finished.at))) return [`step ${step} ran after it was recorded`]
  return startsAt.length > records('step.started').length ? [`step ${step} started without a record`] : []
}

/** Holds the journal against what the steps themselves noted, and against the remote. */
export async function audit(plans: PlanHandle[], { remote, ledger, faults, steps }: Evidence): Promise<Audit> {
  const git = (...args: string[]): string => execFileSync('git', ['-C', remote, ...args], { encoding: 'utf8' })
  const commits = git('log', '--format=%(trailers:key=Plan-Id,valueonly)', 'main').split('\n')
  const starts = readFileSync(ledger, 'utf8').split('\n')
  const indexes = Array.from({ length: steps }, (_, index) => index)
  const result: Audit = { applied: 0, problems: [], takeoversMs: [] }

  for (const plan of plans) {
    const [{ phase, state, errorMessage }, { events }] = await Promise.all([plan.status(), plan.events()])
    const blame = (problem: string): unknown => result.problems.push(`Plan ${plan.id}: ${problem}`)
    result.takeoversMs.push(...takeoversIn(events, faults))
    if (state !== 'applied') {
      blame(`left in ${phase}/${state}. ${errorMessage ?? ''}`)
      continue
    }
    result.applied++
    for (const step of indexes) {
      const own = starts.filter((line) => line.startsWith(`${plan.id} ${step} `))
      const startsAt = own.map((line) => Number(line.split(' ')[2]) * 1000)
      stepProblems(events, step, startsAt).forEach(blame)
    }
    if (commits.filter((id) => id === plan.id).length !== 1) blame('not exactly one commit')
    else if (git('show', `main:${plan.id}`) !== `${indexes.join('\n')}\n`) blame('its file is not what its steps wrote')
  }
  result.takeoversMs.sort((a, b) => a - b)
  return result
}
