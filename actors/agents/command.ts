import { readdir, rm } from 'node:fs/promises'
import { dirname, join } from 'node:path'
import { WorkError } from '../../machines/model/errors.ts'
import type { RegisteredCommand } from '../../store/catalog/actor-types.ts'
import type { Actor, Context, StepContext } from './actor.ts'
import { briefing, conclude, EXECUTOR_ROLE } from './briefing.ts'
import { type Assignment, CommandRun, takesFlags } from './command-run.ts'
import { DIALECTS } from './dialects/index.ts'
import type { Harness } from './harness.ts'
import { Ledger, type Request } from './ledger.ts'
import { canBeShown, rulesFor, verdictInWords } from './permissions.ts'
import { pricesAdvice } from './prices.ts'
import { harnessFor } from './running.ts'
import { askForStrategy, strategistRole } from './strategy.ts'

type Parts = (string | undefined)[]

/** It may lie at the top of the repository, above `cwd`. The folders whose paths hold the plan's id are the plan's. */
async function sweep({ cwd, planId }: Context, litter: RegExp): Promise<void> {
  for (let folder = cwd; folder.includes(planId); folder = dirname(folder)) {
    const names = (await readdir(folder)).filter((name) => litter.test(name))
    for (const name of names) await rm(join(folder, name), { recursive: true, force: true })
  }
}

function canAsk(actor: RegisteredCommand): boolean {
  return takesFlags(actor) && DIALECTS[actor.output].canAsk === true
}

async function run(
  actor: RegisteredCommand,
  ctx: Context,
  harness: Harness,
  parts: Parts,
  leave: Omit<Assignment, 'prompt'> = {},
): ReturnType<CommandRun['finish']> {
  const { litter } = DIALECTS[actor.output]
  if (harness.commands === 'ask' && !canAsk(actor)) {
    const hint = 'Name an actor that can, such as acp/claude, and retry with --reload.'
    throw new WorkError('preflight', `Actor ${actor.name} cannot ask before it runs a command`, { hint, output: '' })
  }
  // It starts with our own words, so the program cannot take it for an option.
  const [role, ...rest] = parts
  const prompt = [role, canAsk(actor) && rulesFor(harness), ...rest].filter(Boolean).join('\n\n').replaceAll('\0', '')
  try {
    return await new CommandRun(actor, ctx, harness, { ...leave, prompt }).finish()
  } finally {
    if (litter) await sweep(ctx, litter)
  }
}

/** Runs the program once, and gives its reply. */
async function ask(actor: RegisteredCommand, ctx: Context, parts: Parts): Promise<string> {
  const ending = await run(actor, ctx, harnessFor(ctx, actor), parts)
  return 'reply' in ending ? ending.reply : ''
}

function requestFor(command: string): Request {
  return { command, until: 'the end of this step' }
}

/** A headless program cannot wait for a person. So it is stopped, and run again on its files once they have decided. */
async function askWithApprovals(actor: RegisteredCommand, ctx: StepContext, parts: Parts): Promise<string> {
  const harness = harnessFor(ctx, actor)
  const ledger = await Ledger.open(ctx, harness, actor)
  for (;;) {
    const { decided } = ledger
    const news = decided.map(verdictInWords).join('\n')
    const opening = '## You have begun this step\nThe files hold your work so far.'
    const ending = await run(actor, ctx, harness, [...parts, news && `${opening}\n${news}`], {
      granted: decided.flatMap(({ approved, request }) => (approved ? (request.command as string) : [])),
      rejected: decided.flatMap(({ approved, request }) => (approved ? [] : (request.command as string))),
      stopsAt: (command) =>
        canBeShown(requestFor(command)) && !decided.some(({ request }) => request.command === command),
    })
    if ('reply' in ending) return ending.reply
    await ledger.ask(requestFor(ending.asked))
  }
}

function unpriced(actor: RegisteredCommand): string | undefined {
  const { reports } = DIALECTS[actor.output]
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
      const converse = harnessFor(ctx, actor).commands === 'ask' ? askWithApprovals : ask
      return conclude(step, ctx, await converse(actor, ctx, [EXECUTOR_ROLE, await briefing(ctx, step)]))
    },
  }
}
