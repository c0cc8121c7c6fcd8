import { type ChildProcess, execFile } from 'node:child_process'
import { mkdirSync } from 'node:fs'
import { resolve } from 'node:path'
import { format } from 'node:util'
import type { Arguments } from '../machines/model/action.ts'
import { PlanchartError } from '../machines/model/errors.ts'
import type { Json } from '../machines/model/json.ts'
import { LIMITS } from '../machines/model/limits.ts'
import { scratchPath } from '../store/memory.ts'
import type {
  DecisionInput,
  ExecOptions,
  ExecResult,
  Signalled,
  StepContext,
  UndoContext,
  UsageInput,
} from './agents/actor.ts'
import { checkJson } from './input/json.ts'
import { notKnown } from './input/names.ts'
import * as input from './input/requests.ts'
import type { StepInput } from './input/types.ts'

/** What the actor has done with its context, oldest first. */
export interface Recorded {
  logs: string[]
  chunks: Json[]
  sleeps: { name: string; durationMs: number }[]
  usage: UsageInput[]
  decisions: DecisionInput[]
  addedSteps: StepInput[]
  questions: string[]
}

/** It fits `strategize`, `execute` and `undo`. Each `once` is added to `calls`, so an undo can follow its step. */
export interface TestContext<Args = Arguments> extends StepContext<Args>, UndoContext<Args> {
  recorded: Recorded
}

/** A stand-in for `waitFor` cannot know the payload's type, which the caller chooses. */
export type ContextOverrides<Args = Arguments> = Partial<Omit<TestContext<Args>, 'waitFor' | 'recorded'>> & {
  waitFor?(name: string, options?: Parameters<StepContext['waitFor']>[1]): Promise<Signalled<unknown>>
}

function unanswered(member: string, example: string): () => Promise<never> {
  return async () => {
    const advice = `Give one: testContext({ ${member}: async () => ${example} })`
    throw new PlanchartError('INVALID_INPUT', `The test context has no answer for ctx.${member}. ${advice}`)
  }
}

function run(ctx: TestContext<unknown>, given: string | readonly string[], options?: ExecOptions): Promise<ExecResult> {
  const { command, cwd = '.', env, timeout, ...request } = input.parseExec({ ...options, command: given })
  const [program = '', ...args] = typeof command === 'string' ? ['/bin/sh', '-c', command] : command
  const how = { cwd: resolve(ctx.cwd, cwd), env: { ...process.env, ...env }, timeout, signal: ctx.signal }
  return new Promise((done, reject) => {
    const child: ChildProcess = execFile(program, args, { ...how, maxBuffer: Infinity }, (error, stdout, stderr) => {
      // A code that is text says that it could not start, or was aborted.
      if (typeof error?.code === 'string') reject(error)
      else done({ exitCode: child.exitCode, signal: child.signalCode, timedOut: child.killed, stdout, stderr })
    })
    child.stdin?.on('error', () => {}).end(request.input)
    for (const stream of ['stdout', 'stderr'] as const)
      child[stream]?.on('data', (text) => request.onOutput?.(stream, text))
  })
}

/**
 * A `ctx` for calling an actor with no runtime. Calls are made at once and sleeps take no time, and what the runtime
 * would refuse is refused. `cwd` is an empty temporary folder. `waitFor`, `approval` and `spawn` need an override.
 *
 * @example
 * const ctx = testContext({ args: { service: 'api' }, approval: async () => ({ approved: true, by: 'ops', reason: null }) })
 * await deployer.execute({ name: 'deploy', index: 0 }, ctx)
 */
export function testContext<Args = Arguments>(overrides: ContextOverrides<Args> = {}): TestContext<Args> {
  const recorded: Recorded = {
    logs: [],
    chunks: [],
    sleeps: [],
    usage: [],
    decisions: [],
    addedSteps: [],
    questions: [],
  }
  const folder = scratchPath()
  const ctx: TestContext<Args> = {
    recorded,
    planId: '0'.repeat(26),
    action: { name: 'local/test', description: '', longDescription: null, definitionOfDone: null },
    args: {} as Args,
    labels: {},
    get cwd() {
      mkdirSync(folder, { recursive: true })
      return folder
    },
    signal: new AbortController().signal,
    attempt: 1,
    idempotencyKey: 'test',
    invariants: [],
    guidance: [],
    lastError: null,
    output: undefined,
    calls: [],
    reason: 'cancel',
    steps: () => [],
    outputs: async () => ({}),
    outputOf: async (name) => new Map(Object.entries(await ctx.outputs())).get(name),
    log: (...values) => void recorded.logs.push(format(...values)),
    emit: (data) => void recorded.chunks.push(checkJson(data, 'chunk', LIMITS.stepOutputBytes)),
    exec: async (command, options) => run(ctx, command, options),
    call: async (request) => request(),
    async once(name, request, options = {}) {
      checkJson(input.parseOptions('once', options).input, 'options.input', LIMITS.callInputBytes)
      const idempotencyKey = `${ctx.idempotencyKey}-${ctx.calls.length + 1}`
      const call: UndoContext['calls'][number] = { name: input.parseName(name), idempotencyKey }
      ctx.calls.unshift(call)
      const result = await request({ idempotencyKey })
      if (result !== undefined) call.result = checkJson(result, 'result', LIMITS.stepOutputBytes)
      return result
    },
    async sleep(name, duration) {
      recorded.sleeps.push({ name: input.parseName(name), durationMs: input.parseWait(duration) })
    },
    waitFor: unanswered('waitFor', '({ payload: true })'),
    approval: unanswered('approval', '({ approved: true, by: null, reason: null })'),
    spawn: unanswered('spawn', '[]'),
    reportUsage(usage) {
      input.parseUsage(usage)
      recorded.usage.push(usage)
    },
    decide(decision) {
      input.parseDecision(decision)
      return `decision-${recorded.decisions.push(decision)}`
    },
    addSteps(steps) {
      input.parseSteps([...recorded.addedSteps, ...steps], 'steps')
      recorded.addedSteps.push(...steps)
    },
    requestInput: (question) => void recorded.questions.push(input.parseWords('question', question)),
  }
  for (const [key, value] of Object.entries(overrides)) {
    if (!(key in ctx))
      throw new PlanchartError('INVALID_INPUT', `overrides.${key} ${notKnown('key', key, Object.keys(ctx))}`)
    if (value !== undefined) Object.defineProperty(ctx, key, { value, writable: true })
  }
  return ctx
}
