import type { JournalEvent, Json, PlanHandle, PlanView, Runtime } from '../../../index.ts'
import type { Detail, WaitingStep } from '../protocol.ts'

const RECENT_ERRORS = 20
const MAX_BLOCKERS = 10
const STUCK = ['errored', 'constrained', 'paused']

/** The page shows no outputs, results, payloads or steps' text, and each may run to megabytes. */
function lighten(event: JournalEvent): JournalEvent {
  if (event.type === 'step.completed') return { ...event, output: null }
  if (event.type === 'call.recorded') return { ...event, result: undefined }
  if (event.type === 'signal.received') return { ...event, payload: null }
  return event.type === 'steps.planned' ? { ...event, steps: [] } : event
}

interface ToolCall {
  type: 'tool-call'
  toolCallId: string
  toolName: string
  input: string
}

/** If this is a model's reply: each tool that it calls, with the file if it names one. Other input may hold a secret. */
function toolsIn(result: Json | undefined): [string, string][] {
  // A reply that was streamed is its parts.
  const parts = Array.isArray(result) ? result : (result as { content?: unknown } | null | undefined)?.content
  return (Array.isArray(parts) ? parts : []).flatMap((part: Partial<ToolCall> | null): [string, string][] => {
    if (part?.type !== 'tool-call') return []
    const path = /"path":\s*"([^"\\]{1,200})"/.exec(String(part.input))?.[1]
    return [[String(part.toolCallId), [part.toolName, path].join(' ').trim()]]
  })
}

async function eventsBetween(
  plan: PlanHandle,
  after: number,
  last: number,
): Promise<Pick<Detail, 'events' | 'titles'>> {
  const [events, titles]: [JournalEvent[], [string, string][]] = [[], []]
  if (after >= last) return { events, titles: {} }
  for await (const event of plan.watch({ after })) {
    if (!('sequence' in event)) continue
    events.push(lighten(event))
    if (event.type === 'call.recorded') titles.push(...toolsIn(event.result))
    if (event.sequence >= last) break
  }
  return { events, titles: Object.fromEntries(titles) }
}

/** A later wait may have opened since the view was read, and its name must not stand over this one's details. */
async function nameOfWait(plan: PlanHandle, requestId: string | null): Promise<string | undefined> {
  let name: string | undefined
  for await (const event of plan.streamEvents()) {
    if (event.type === 'wait.opened' && event.requestId === requestId) name = event.name
  }
  return name
}

async function waitingStepOf(plan: PlanHandle, { waitingFor }: PlanView): Promise<WaitingStep | undefined> {
  if (!waitingFor || !['approval', 'timer', 'signal'].includes(waitingFor.reason)) return undefined
  const call = await nameOfWait(plan, waitingFor.requestId)
  const sources = (call === undefined && (waitingFor.details as { from?: string[] } | null)?.from) || []
  const from: [string, Json][] = []
  for await (const { index, name, run, prompt, output } of plan.streamSteps()) {
    if (sources.includes(name)) from.push([name, output])
    if (index !== waitingFor.step) continue
    return { index, name, run, prompt, call, ...(from.length > 0 && { from: Object.fromEntries(from) }) }
  }
  return undefined
}

/** A plan that is stuck only because its own children are is passed over for them. */
async function blockersOf(runtime: Runtime, parent: PlanView, names: string[] = []): Promise<Detail['blockers']> {
  const blockers: Detail['blockers'] = []
  for (const { planId, name, state } of parent.childPlans) {
    if (!STUCK.includes(state) || blockers.length >= MAX_BLOCKERS) continue
    const child = await runtime.plans.get(planId)
    const [view, path] = [await child.status(), [...names, name]]
    const below = await blockersOf(runtime, view, path)
    if (below.length > 0) blockers.push(...below)
    else blockers.push({ name: path.join(' / '), view, held: await waitingStepOf(child, view) })
  }
  return blockers
}

export async function detail(runtime: Runtime, plan: PlanHandle, after: number): Promise<Detail> {
  const view = await plan.status()
  const [news, moves, report, { checkpoints }, { decisions }, { undoing }, held, blockers] = await Promise.all([
    eventsBetween(plan, after, plan.sequence),
    plan.moves(),
    plan.errors(),
    plan.checkpoints(),
    plan.tree({ showSuperseded: true }),
    plan.resumeSummary(),
    waitingStepOf(plan, view),
    blockersOf(runtime, view),
  ])
  const superseded = [
    ...checkpoints.filter((each) => each.superseded).map(({ checkpointId }) => checkpointId),
    ...decisions.filter((each) => each.superseded).map(({ decisionId }) => decisionId),
  ]
  // A paused parent has yet to hear of its child's conflict, which can be mended all the same.
  const conflicted = view.state === 'paused' && blockers.find((child) => child.view.state === 'constrained')
  const advised = conflicted ? await (await runtime.plans.get(conflicted.view.planId)).errors() : report
  const recoveryHints = advised.recoveryHints.map((hint) => {
    const [, planId = view.planId] = new RegExp(` plan ${hint.action} (\\w+)`).exec(hint.cliCommand) ?? []
    return { ...hint, planId }
  })
  const errors = report.errors.slice(-RECENT_ERRORS)
  return { view, moves, held, blockers, isUndoing: undoing !== undefined, ...news, errors, recoveryHints, superseded }
}
