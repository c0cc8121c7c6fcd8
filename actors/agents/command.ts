import { readdir, rm } from 'node:fs/promises'
import { dirname, join } from 'node:path'
import { type ErrorCategory, WorkError } from '../../machines/model/errors.ts'
import type { RegisteredCommand } from '../../store/catalog/actor-types.ts'
import type { Actor, Context, ExecResult } from './actor.ts'
import { briefing, conclude, EXECUTOR_ROLE } from './briefing.ts'
import { FORMATS } from './outputs.ts'
import { priced, pricesAdvice } from './prices.ts'
import { askForStrategy, strategistRole } from './strategy.ts'

/** `sysexits.h` calls it EX_TEMPFAIL. */
const TRY_AGAIN = 75
const MAX_TAIL_LENGTH = 64 * 1024

/** An agent passes on its provider's refusal as words only. A spent quota comes first: it looks like a rate limit. */
const SYMPTOMS: [ErrorCategory, RegExp][] = [
  ['provider', /quota|usage limit|credit balance|prompt is too long|context.?(window|length)/i],
  ['authentication', /\b40[13]\b|api.key|not logged in|\/login|unauthori[sz]ed|authenticat|auth method/i],
  ['transient', /\b(408|429|50[0234]|529)\b|overloaded|rate.?limit|timed out|connection.?error|disconnected/i],
]

class AgentFailed extends WorkError {
  override readonly name = 'AgentFailed'
}

function failureOf(name: string, { exitCode, signal, stdout, stderr }: ExecResult, words?: string): WorkError {
  const ending = exitCode === null ? `was killed by ${signal}` : `exited with code ${exitCode}`
  const [category = 'execution'] = SYMPTOMS.find(([, symptom]) => symptom.test(words ?? '')) ?? []
  return new AgentFailed(
    exitCode === TRY_AGAIN ? 'transient' : category,
    `Actor ${name} ${words === undefined ? ending : `failed: ${words}`}`,
    { output: [stdout, stderr].map((text) => text.slice(-MAX_TAIL_LENGTH)).join('') },
  )
}

/** It may lie at the top of the repository, above `cwd`. The folders whose paths hold the plan's id are the plan's. */
async function sweep({ cwd, planId }: Context, litter: RegExp): Promise<void> {
  for (let folder = cwd; folder.includes(planId); folder = dirname(folder)) {
    const names = (await readdir(folder)).filter((name) => litter.test(name))
    for (const name of names) await rm(join(folder, name), { recursive: true, force: true })
  }
}

/** Runs the program once, and gives its reply. */
async function ask(actor: RegisteredCommand, ctx: Context, parts: (string | undefined)[]): Promise<string> {
  const { name, argv, promptVia, output, prices } = actor
  const format = FORMATS[output]
  // It starts with our own words, so the program cannot take it for an option.
  const prompt = parts.filter(Boolean).join('\n\n').replaceAll('\0', '')
  // A failure is thrown outside the call, so that a retry starts from clean files.
  const result = await ctx.call(() =>
    promptVia === 'stdin' ? ctx.exec(argv, { input: prompt }) : ctx.exec([...argv, prompt]),
  )
  const { reply, usage, failure } = format.read(result)
  if (usage) ctx.reportUsage(priced(usage, prices))
  if (format.reports === 'cost' && !prices && usage?.cost === undefined)
    ctx.log('It reported no cost, so max_cost misses this run.')
  if (format.litter) await sweep(ctx, format.litter)
  if (result.exitCode !== 0 || failure !== undefined) throw failureOf(name, result, failure)
  return reply
}

function unpriced(actor: RegisteredCommand): string | undefined {
  const { reports } = FORMATS[actor.output]
  if (reports === 'cost' || actor.prices) return undefined
  if (reports === 'tokens') return pricesAdvice(actor)
  const line = '`output: claude-code` (or codex, gemini, aider)'
  return `Actor ${actor.name} reports no usage. If it prints as a known agent does, add ${line} to its file; if not, remove max_cost and reload.`
}

/** A headless agent CLI, run in the sandbox once for each step. */
export function commandActor(actor: RegisteredCommand): Actor {
  const mayRun = actor.allowRun === true
  return {
    kind: 'command',
    unpriced: unpriced(actor),
    async strategize(ctx) {
      const task = [strategistRole(mayRun), await briefing(ctx)]
      return askForStrategy(ctx, {
        mayRun,
        ask: (repair) => ask(actor, ctx, [...task, repair && `## You replied\n${repair.reply}`, repair?.complaint]),
      })
    },
    review: ({ prompt }, ctx) => ask(actor, ctx, [prompt]),
    async execute(step, ctx) {
      return conclude(step, ctx, await ask(actor, ctx, [EXECUTOR_ROLE, await briefing(ctx, step)]))
    },
  }
}
