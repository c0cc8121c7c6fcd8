import type { RegisteredAcp } from '../../../store/catalog/actor-types.ts'
import type { ActiveStep, Context, StepContext } from '../actor.ts'
import { briefing, conclude, EXECUTOR_ROLE } from '../briefing.ts'
import type { Harness } from '../harness.ts'
import { Ledger, type Recorded, type SessionMark } from '../ledger.ts'
import { rulesFor, verdictInWords } from '../permissions.ts'
import { pricesAdvice } from '../prices.ts'
import type { ResolvedActor } from '../resolve.ts'
import { harnessFor } from '../running.ts'
import { askForStrategy, strategistRole } from '../strategy.ts'
import type { Conversation } from './conversation.ts'
import { quirksOf } from './quirks.ts'

const MAX_LISTED_CALLS = 100

/** The protocol's SDK is loaded only now, for the gate resolves the actor too. */
async function conversing<Value>(
  [actor, ctx, harness, ledger]: ConstructorParameters<typeof Conversation>,
  talk: (conversation: Conversation) => Promise<Value>,
): Promise<Value> {
  const { Conversation } = await import('./conversation.ts')
  const conversation = new Conversation(actor, ctx, harness, ledger)
  return talk(conversation).finally(() => conversation.close())
}

function joined(...parts: (string | undefined)[]): string {
  return parts.filter(Boolean).join('\n\n')
}

/** A session that has seen work which was since taken back is never taken up again. Nor is one of another sandbox. */
function usableSession(last: Recorded | undefined, harness: Harness, cwd: string): SessionMark | undefined {
  const { session, timeline, spent = 0 } = last ?? {}
  if (!session || timeline !== harness.timeline || session.cwd !== cwd) return undefined
  // A try that was stopped could still count its cost, though not record a call.
  return { ...session, cost: session.cost + harness.spent() - spent }
}

/** Where the step stands, for an agent that remembers nothing of it, or more than the files hold. */
function progressOf({ entries, decided }: Ledger, isResumed: boolean): string {
  const calls = entries.flatMap(({ did }) => (did ? `- ${did}` : [])).slice(-MAX_LISTED_CALLS)
  const verdict = decided.at(-1)
  return joined(
    calls[0] && `## You have begun this step\nThe files hold the work of these tool calls:\n${calls.join('\n')}`,
    isResumed ? 'A tool call that was cut short has left nothing in the files, so trust them over your memory.' : '',
    verdict && !verdict.isUsed ? verdictInWords(verdict) : '',
  )
}

async function execute(actor: RegisteredAcp, step: ActiveStep, ctx: StepContext): Promise<string> {
  const harness = harnessFor(ctx, actor)
  const ledger = await Ledger.open(ctx, harness, actor)
  const lastWord = `${actor.name} replied`
  const before = { ...((await harness.earlier(lastWord)) as Recorded | undefined), spent: ledger.entries[0]?.spent }
  for (;;) {
    const earlier = usableSession(ledger.entries.findLast(({ session }) => session) ?? before, harness, ctx.cwd)
    const { reply, asks, session } = await conversing([actor, ctx, harness, ledger], async (conversation) => {
      const isResumed = await conversation.open(earlier)
      if (earlier && !isResumed) ctx.log('The agent could not take up its session, so it starts a new one.')
      const prompt = joined(EXECUTOR_ROLE, rulesFor(harness), await briefing(ctx, step), progressOf(ledger, isResumed))
      return { reply: await conversation.say(prompt), asks: conversation.asks, session: conversation.session }
    })
    if (asks) await ledger.ask(asks, session)
    else return ledger.keep(lastWord, { session }, false).then(() => reply)
  }
}

/** A strategist or a reviewer works on a copy, in a session of its own, and has nobody to ask. */
function aside<Value>(
  actor: RegisteredAcp,
  ctx: Context,
  talk: (say: (prompt: string) => Promise<string>) => Promise<Value>,
): Promise<Value> {
  return conversing([actor, ctx, harnessFor(ctx, actor)], async (conversation) => {
    await conversation.open()
    return talk((prompt) => conversation.say(prompt))
  })
}

/** An agent of the Agent Client Protocol, run in the sandbox for each step. */
export function acpActor(actor: RegisteredAcp): ResolvedActor {
  const quirks = quirksOf(actor)
  const mayRun = actor.allowRun === true
  return {
    kind: 'command',
    // On an older Node, npm would otherwise choose an adapter that is many versions behind.
    install: quirks.package && `npm install --global ${quirks.package}@latest`,
    unpriced: quirks.reportsCost || actor.prices ? undefined : pricesAdvice(actor),
    async strategize(ctx) {
      const task = joined(strategistRole(mayRun), await briefing(ctx))
      return aside(actor, ctx, (say) =>
        askForStrategy(ctx, { mayRun, ask: (repair) => say(repair?.complaint ?? task) }),
      )
    },
    review: ({ prompt }, ctx) => aside(actor, ctx, (say) => say(prompt)),
    execute: async (step, ctx) => conclude(step, ctx, await execute(actor, step, ctx)),
  }
}
