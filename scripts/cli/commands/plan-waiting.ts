import { type Outcome, PlanchartError, type PlanView, type VerdictOptions } from '../../../index.ts'
import type { CliCommand } from '../command.ts'
import { by, detach, flag, reason, request } from '../flags.ts'
import { userName } from '../lookups.ts'
import { summary } from '../render/plan.ts'
import { done } from '../render/text.ts'
import { moved, start, work, worked } from '../work.ts'

/** Whether a verdict was recorded, and nothing has run since. */
function hasStayed(before: PlanView, { state, timestamps }: Outcome): boolean {
  return state === 'paused' && timestamps.executeStartedAt === before.timestamps.executeStartedAt
}

const approve: CliCommand = {
  usage: 'approve <id>',
  summary: 'approve a held step, or what a step asks, and go on',
  flags: [request, by, detach],
  examples: ['plan approve 7QX4', 'plan approve 7QX4 --request 01JD8Z3K7QX4M2KDP9TAH4WE5R --by ops'],
  async run(session, { id, ...options }: VerdictOptions & { id: string }) {
    const plan = await session.planToMove(id)
    const before = await plan.status()
    return start(session, plan, options, async () => {
      const outcome = await plan.approve({ by: userName(), ...options })
      if (!hasStayed(before, outcome)) return outcome
      const warning = 'The approval is recorded. The plan goes on in a process that has its actors.'
      return { ...outcome, warnings: [...outcome.warnings, warning] }
    })
  },
}

const reject: CliCommand = {
  usage: 'reject <id>',
  summary: 'drop a held step, or tell a step that asks that the answer is no',
  flags: [request, by, reason, detach],
  examples: ['plan reject 7QX4 --reason "Not on a Friday"'],
  async run(session, { id, ...options }: VerdictOptions & { id: string; reason?: string }) {
    const plan = await session.planToMove(id)
    const before = await plan.status()
    const move = (): Promise<Outcome> => plan.reject({ by: userName(), ...options })
    const outcome = await (options.detach ? move() : work(session, plan, move))
    if (!options.detach && !hasStayed(before, outcome)) return worked(session, plan, outcome)
    return moved(session, outcome, summary(outcome, ['The request is rejected.']))
  },
}

/** A 64-bit id would be rounded to another. */
function keepDigits(_key: string, value: unknown): unknown {
  if (typeof value !== 'number' || Math.abs(value) <= Number.MAX_SAFE_INTEGER) return value
  throw new PlanchartError('INVALID_INPUT', 'A number in the payload is so long that it would lose digits. Quote it')
}

function parsePayload(json: string): unknown {
  try {
    return JSON.parse(json, keepDigits)
  } catch (error) {
    if (error instanceof PlanchartError) throw error
    // The parser's own message quotes the payload, which may hold a secret.
    throw new PlanchartError('INVALID_INPUT', `The payload must be JSON, such as '{"green":true}' or '"some text"'`)
  }
}

/** Under its own name it would be taken for the plan's id. */
const signalId = Object.assign(flag('--id <key>', 'count a signal with this key once, however often it is sent'), {
  attributeName: () => 'signalId',
})

const signal: CliCommand = {
  usage: 'signal <id> <name> [json]',
  summary: 'send a signal, for a wait that is open or a later one',
  flags: [signalId, flag('--run', 'then go on here, if the plan was waiting for it')],
  examples: ['plan signal 7QX4 ci', `plan signal 7QX4 ci '{"green":true}' --id delivery-81 --run`],
  async run(session, input: { id: string; name: string; json?: string; signalId?: string; run?: true }) {
    const { id, name, json = 'null', run } = input
    const payload = parsePayload(json)
    const plan = await session.planToMove(id)
    const send = (): Promise<Outcome> => plan.signal(name, payload, { id: input.signalId, run })
    if (run) return worked(session, plan, await work(session, plan, send))
    const outcome = await send()
    return moved(session, outcome, done(`The signal "${name}" is stored.`, ...outcome.nextCommands))
  },
}

export const waiting = [approve, reject, signal]
