import { format } from 'node:util'
import type { Action } from '../../machines/model/action.ts'
import { PlanchartError } from '../../machines/model/errors.ts'
import { LIMITS } from '../../machines/model/limits.ts'
import type { Definition } from '../../machines/model/records.ts'
import type { EventOf } from '../../machines/plan/events.ts'
import type { Context, DecisionInput } from '../agents/actor.ts'
import { fillProse } from '../input/arguments.ts'
import { checkJson } from '../input/json.ts'
import type { Input } from '../input/load.ts'
import { call } from './calls/call.ts'
import type { Recorder } from './calls/recorder.ts'
import { exec } from './shell.ts'
import type { Try } from './try.ts'

export type Decided = Omit<EventOf<'DECIDE'>, 'at' | 'id'>

const proseCache = new WeakMap<Definition, Context['action']>()

export function proseOf(definition: Definition): Context['action'] {
  const known = proseCache.get(definition)
  if (known) return { ...known }
  const bare: Action = { ...definition.action, steps: [], invariants: [] }
  const { name, description, longDescription = null, definitionOfDone = null } = fillProse(bare, definition.args)
  proseCache.set(definition, { name, description, longDescription, definitionOfDone })
  return proseOf(definition)
}

/** A deep copy of JSON. For the small values that each step is given, the built-in ways cost several times as much. */
export function copy<Value>(value: Value): Value {
  if (typeof value !== 'object' || value === null) return value
  if (Array.isArray(value)) return value.map(copy) as Value
  const copied = { ...value }
  for (const key in copied) copied[key] = copy(copied[key])
  return copied
}

function lastErrorOf({ activity: { plan }, task }: Try): Context['lastError'] {
  const { error } = plan
  const isOurs = task.step === undefined ? error?.phase === plan.phase : error?.stepIndex === task.step
  return error && isOurs ? { category: error.category, message: error.message, traceback: error.traceback } : null
}

function decider(attempt: Try, input: Input, record: (decided: Decided) => void): (given: DecisionInput) => string {
  const { plan, history, services } = attempt.activity
  const made = new Set<string>()
  return (given) => {
    attempt.checkLive()
    const { parentId: wanted, choice } = input.parseDecision(given)
    if (wanted !== undefined && !made.has(wanted) && !history.decisions.has(wanted)) {
      throw new PlanchartError('NOT_FOUND', `decision.parentId is ${wanted}, which is no decision of this plan`)
    }
    const strategyId = plan.phase === 'strategize' ? null : history.line.strategyId
    const decisionId = services.stamp().id
    made.add(decisionId)
    record({ type: 'DECIDE', decisionId, parentId: wanted ?? strategyId ?? plan.rootDecisionId, choice })
    return decisionId
  }
}

const TRY = Symbol('try')

function lazily(get: (attempt: Try) => unknown): PropertyDescriptor {
  return {
    enumerable: true,
    configurable: true,
    get(this: { [TRY]: Try }) {
      return get(this[TRY])
    },
  }
}

/**
 * What is only worked out for an actor that asks. All contexts share these getters: V8 keeps one that is written in a
 * literal in its old generation, and with it the whole try, until the next full collection.
 */
const LAZY = {
  cwd: lazily((attempt) => attempt.cwd),
  signal: lazily((attempt) => attempt.signal),
  idempotencyKey: lazily((attempt) => attempt.idempotencyKey),
  guidance: lazily((attempt) => [...attempt.activity.history.guidance]),
}

/** What an actor is given. Its data is a copy, so nothing that the actor does to it reaches the plan. */
export function contextOf(
  attempt: Try,
  input: Input,
  recorder?: Recorder,
  record: (decided: Decided) => void = (decided) => recorder?.frames.keep(decided) || attempt.note(decided),
): Context {
  const { activity, task } = attempt
  const { plan, history, services } = activity
  const { definition, invariants, line } = history
  const context: Omit<Context, keyof typeof LAZY> = {
    planId: plan.id,
    action: proseOf(definition),
    args: copy(definition.args),
    labels: { ...plan.labels },
    attempt: plan.attempt,
    invariants: copy(invariants),
    lastError: lastErrorOf(attempt),
    steps: () =>
      line.steps
        .slice()
        .map(({ name, prompt = null }, index) => ({ name, prompt, finished: index < line.results.length })),
    async outputOf(stepName) {
      const result = line.results.find(stepName)
      return result && services.journal.output(plan.id, result.sequence)
    },
    outputs: () => services.journal.outputs(plan.id, line),
    log: (...values) => attempt.write('log', `${format(...values)}\n`),
    async exec(command, options) {
      if (Array.isArray(options) || typeof options === 'string') {
        throw new PlanchartError(
          'INVALID_INPUT',
          "exec takes a program and its arguments as one list: exec(['git', 'log'])",
        )
      }
      return exec(attempt, input.parseExec({ ...options, command }))
    },
    call(request) {
      recorder?.frames.flushUsage()
      return call(attempt, request)
    },
    async once<Value>(name: string, request: (call: { idempotencyKey: string }) => unknown, options?: unknown) {
      if (!recorder)
        throw new PlanchartError('INVALID_INPUT', 'Only steps and strategists have recorded calls. Use ctx.call')
      if (typeof request !== 'function')
        throw new PlanchartError('INVALID_INPUT', 'ctx.once takes a name, and then a function')
      const { files = true, input: given } = options === undefined ? {} : input.parseOptions('once', options)
      return recorder.once(
        input.parseName(name),
        request,
        files,
        checkJson(given, 'options.input', LIMITS.callInputBytes),
      ) as Value
    },
    reportUsage(given) {
      const note = {
        type: 'USAGE',
        step: task.step === undefined ? null : task.label,
        usage: input.parseUsage(given),
      } as const
      if (!recorder?.frames.keep(note)) attempt.note(note)
    },
    decide: decider(attempt, input, record),
  }
  return Object.defineProperties(Object.defineProperty(context, TRY, { value: attempt }), LAZY) as Context
}
