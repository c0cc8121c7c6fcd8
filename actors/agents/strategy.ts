import { z } from 'zod'
import { WorkError } from '../../machines/model/errors.ts'
import { Secrets } from '../../store/secrets.ts'
import { check } from '../input/check.ts'
import { command, label, uniqueNames } from '../input/fields.ts'
import { formatPath } from '../input/problems.ts'
import type { Context, Strategy } from './actor.ts'
import { clip } from './briefing.ts'
import { jsonIn } from './json-in.ts'
import { secretsOf } from './running.ts'

const MAX_STEPS = 200
const MAX_PROBLEMS = 10
const MAX_QUOTED_LENGTH = 8000

export interface Strategist {
  /** Whether its steps may hold a command. */
  mayRun: boolean
  /** Gives a reply. The second time, it is told what was wrong with the first. */
  ask(repair?: { reply: string; complaint: string }): Promise<string>
}

export function strategistRole(mayRun: boolean): string {
  return `You plan a piece of work on the files in the current folder. Read what you need, and change nothing.
Split the work into as few steps as will do. Each is carried out by someone who has not seen what you have read.
If the plan already has steps, they stay: give only those that should follow, under new names.
The project's checks run by themselves after the last step, so plan no step for them.
End with one JSON object of this form, and no other keys:
{"steps": [{"name": <a few words, unique>, "prompt": <what to do, naming the files>}],
 "rationale": <why this way>, "alternatives": [<a way that you rejected>], "confidence": <from 0 to 1>}${
   mayRun ? '\nIn place of "prompt", a step may have "run": a shell command that does all of it.' : ''
 }`
}

/** An agent's steps never name an actor or children: either would give it powers that it was not granted. */
function schemaFor(mayRun: boolean, isFirst: boolean): z.ZodType<Strategy> {
  const text = z.string().max(64 * 1024)
  const step = z.strictObject({
    name: label.max(200),
    prompt: text.optional(),
    run: command.refine(() => mayRun, 'is not allowed, since this strategist has no shell. Use "prompt"').optional(),
  })
  return z.object({
    steps: z
      .array(step)
      .min(isFirst ? 1 : 0)
      .max(MAX_STEPS)
      .superRefine(uniqueNames('step')),
    rationale: text.optional(),
    alternatives: z.array(text).max(100).optional(),
    confidence: z.number().min(0).max(1).optional(),
  })
}

/** Gives the strategy, or else what is wrong with the reply. */
function read(reply: string, schema: z.ZodType<Strategy>): Strategy | string {
  const values = jsonIn(reply)
  const found = values.findLast((value) => 'steps' in value) ?? values.findLast(Array.isArray)
  if (!found) return 'it holds no valid JSON object with "steps"'
  const checked = check(schema, Array.isArray(found) ? { steps: found } : found)
  if (checked.ok) return checked.value
  const problems = checked.problems.slice(0, MAX_PROBLEMS)
  return problems.map(({ path, message }) => `${formatPath('', path)} ${message}`).join('; ')
}

function withReasonsMasked(ctx: Context, { rationale, alternatives, ...strategy }: Strategy): Strategy {
  const secrets = secretsOf(ctx)
  return {
    ...strategy,
    ...(rationale !== undefined && { rationale: secrets.mask(rationale) }),
    ...(alternatives && { alternatives: alternatives.map((text) => secrets.mask(text)) }),
  }
}

/** An unusable reply gets one round of repair. */
export async function askForStrategy(ctx: Context, strategist: Strategist): Promise<Strategy> {
  const schema = schemaFor(strategist.mayRun, ctx.steps().length === 0)
  // The reply's steps are going to run, and may need an argument's value, so it loses only this process's own secrets.
  const secrets = new Secrets(process.env)
  const reply = secrets.maskKnown(await strategist.ask())
  const first = read(reply, schema)
  if (typeof first !== 'string') return withReasonsMasked(ctx, first)

  const complaint = `Your reply cannot be used: ${first}. Reply again, with only the JSON object.`
  ctx.log(complaint)
  const repaired = secrets.maskKnown(await strategist.ask({ reply: clip(reply, MAX_QUOTED_LENGTH), complaint }))
  const second = read(repaired, schema)
  if (typeof second !== 'string') return withReasonsMasked(ctx, second)
  throw new WorkError('provider', `The strategist's reply cannot be used, even after a repair: ${second}`, {
    output: repaired,
    hint: 'Retry, perhaps with guidance from `plan prompt`, or name another strategist and reload.',
  })
}
