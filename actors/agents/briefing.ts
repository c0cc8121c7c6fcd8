import type { ActiveStep, Context, StepContext } from './actor.ts'
import { secretsOf } from './running.ts'

/** How many steps on each side of the present one a prompt tells of. */
const NEARBY_STEPS = 20
const MAX_OUTPUT_LENGTH = 2000
const MAX_SUMMARY_LENGTH = 4000

export const EXECUTOR_ROLE = `You carry out one step of a plan, by changing the files in the current folder.
Do that step and no other. Do not commit: your changes are recorded when you finish.
Nobody is there to answer questions. End with a few sentences that say what you did and why.`

/** Keeps both ends, and says that the middle is gone. */
export function clip(text: string, maxLength: number): string {
  if (text.length <= maxLength) return text
  const half = maxLength / 2
  const kept = `${text.slice(0, half)} [… ${text.length - maxLength} characters left out …] ${text.slice(-half)}`
  // Providers refuse half of a surrogate pair, and the round trip mends one.
  return Buffer.from(kept).toString()
}

function section(title: string, ...lines: (string | null | undefined | false)[]): string[] {
  const body = lines.filter(Boolean).join('\n')
  return body === '' ? [] : [`## ${title}\n${body}`]
}

async function progress(ctx: Context, index: number): Promise<string[]> {
  const nearby = ctx.steps().slice(Math.max(0, index - NEARBY_STEPS), index + NEARBY_STEPS)
  return Promise.all(
    nearby.map(async ({ name, finished }) => {
      if (!finished) return `- ${name} (to do)`
      const output = (await ctx.outputOf(name)) ?? null
      return `- ${name} (finished)${output === null ? '' : `: ${clip(JSON.stringify(output), MAX_OUTPUT_LENGTH)}`}`
    }),
  )
}

/** What a model or an agent CLI is told about the plan, and about its step if it has one. */
export async function briefing(ctx: Context, step?: ActiveStep): Promise<string> {
  return (await briefingSections(ctx, step)).join('\n\n')
}

export async function briefingSections(ctx: Context, step?: ActiveStep): Promise<string[]> {
  const { action, args, invariants, guidance, lastError } = ctx
  const isRepeated = action.longDescription?.startsWith(action.description.replace(/…$/, ''))
  const rules = invariants.map(
    ({ text, protect }) => `- ${text}${protect ? ` (leave alone: ${protect.join(', ')})` : ''}`,
  )
  return [
    section('The goal', !isRepeated && (action.description || action.name), action.longDescription),
    section('It is done when', action.definitionOfDone),
    section('Arguments', ...Object.entries(args).map(([name, value]) => `- ${name}: ${JSON.stringify(value)}`)),
    section('Rules that must hold', ...rules),
    section('Guidance from the user, oldest first', ...guidance.map((words) => `- ${words}`)),
    section('Steps that the plan already has', ...(await progress(ctx, step?.index ?? ctx.steps().length))),
    section(
      'The last try failed',
      lastError?.message,
      lastError?.traceback !== lastError?.message && lastError?.traceback,
    ),
    section('Your step', step?.name, step?.prompt, step?.input !== undefined && `Input: ${JSON.stringify(step.input)}`),
  ].flat()
}

/** Records an agent's last words as the step's decision, and gives the step's output. */
export function conclude(step: ActiveStep, ctx: StepContext, reply: string): { summary: string } {
  const summary =
    clip(secretsOf(ctx).mask(reply).replaceAll('\0', '').trim(), MAX_SUMMARY_LENGTH) || 'It gave no summary.'
  ctx.decide({ question: `How is "${clip(step.name, 200)}" done?`, choice: summary })
  return { summary }
}
