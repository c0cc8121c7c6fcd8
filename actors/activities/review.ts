import { cp, lstat, writeFile } from 'node:fs/promises'
import { join } from 'node:path'
import type { Validation } from '../../machines/model/action.ts'
import { WorkError } from '../../machines/model/errors.ts'
import { type Cause, ownCause } from '../../machines/model/failure.ts'
import type { Revision } from '../../machines/model/files.ts'
import { textOnly } from '../../machines/model/invariants.ts'
import type { Context, Review } from '../agents/actor.ts'
import { clip } from '../agents/briefing.ts'
import { classify } from '../agents/classify/index.ts'
import { modeOf } from '../agents/registry.ts'
import { askForReview } from '../agents/review.ts'
import { fillProse } from '../input/arguments.ts'
import { loadInput } from '../input/load.ts'
import { enter } from '../plans/files.ts'
import { type Activity, TryFailed } from './activity.ts'
import { contextOf } from './context.ts'
import { inCopy } from './copy.ts'
import { Try } from './try.ts'

/** How a validation went. */
export interface Outcome {
  /** Absent if it passed. */
  failure?: Cause
  /** Why it passed. */
  note?: string
  /** What kept a reviewer from giving a verdict. */
  unjudged?: TryFailed
}

/** Some agents take their prompt as one argument, which Linux limits to 128 KiB. */
const MAX_SHOWN_BYTES = 60_000
const MAX_LISTED_LENGTH = 8000

const IS_DONE =
  'Do the changes reach the goal, meet all that "It is done when" asks, and break nothing that worked before?'

/** Undefined if there is nothing to judge. */
function questionOf({ history }: Activity, { name, subject }: Validation): string | undefined {
  if (subject !== 'invariants') {
    const { action, args } = history.definition
    return (
      fillProse(action, args)
        .validations.find((each) => each.name === name)
        ?.prompt?.trim() || IS_DONE
    )
  }
  const rules = textOnly(history.invariants).map((text) => `- ${text}`)
  return rules.length > 0
    ? `Do the changes keep each of these rules? Judge nothing else.\n${rules.join('\n')}`
    : undefined
}

/** As many whole files as fit, the smallest first, so that a lock file does not crowd out the code. */
async function show(patch: string, cwd: string, stamp: string): Promise<string> {
  const readable = patch.replaceAll(/^GIT binary patch\n[^]*?(?=^diff --git |(?![^]))/gm, 'Binary files differ\n')
  if (Buffer.byteLength(readable) <= MAX_SHOWN_BYTES) return readable || 'No file has changed.'
  const files = readable.split(/(?<=\n)(?=diff --git )/)
  let bytes = 0
  const bySize = files.toSorted((a, b) => a.length - b.length)
  const shown = new Set(bySize.filter((file) => (bytes += Buffer.byteLength(file)) <= MAX_SHOWN_BYTES))
  const others = files.filter((file) => !shown.has(file)).map((file) => file.slice(0, file.indexOf('\n')))
  const whole = `review-${stamp}.diff`
  await writeFile(join(cwd, whole), readable)
  return `${files.filter((file) => shown.has(file)).join('')}
These changed too, and are too long to show. Read them in ${whole}, which is no part of the work:
${clip(others.join('\n'), MAX_LISTED_LENGTH)}`
}

async function copyScratch({ services, plan }: Activity, to: string): Promise<void> {
  const isCopyable = (path: string): Promise<boolean> => lstat(path).then((each) => !each.isFIFO() && !each.isSocket())
  await cp(enter(services.dataDir, plan), to, { recursive: true, verbatimSymlinks: true, filter: isCopyable })
}

/** A review is of the files as they are now, so there is nothing to replay. */
function unrecorded(ctx: Context): Context {
  let calls = 0
  const once: Context['once'] = (_name, request) => {
    const idempotencyKey = `${ctx.idempotencyKey}-${ctx.attempt}-${ctx.steps().length}-${calls++}`
    return ctx.call(() => request({ idempotencyKey }))
  }
  return Object.assign(ctx, { once, lastError: null })
}

function outcomeOf({ secrets }: Activity, title: string, mode: string, { verdict, reasons }: Review): Outcome {
  const listed = reasons.length === 1 ? ` ${reasons[0]}` : reasons.map((reason) => `\n- ${reason}`).join('')
  const causeOf = (text: string): Cause => classify(new WorkError('validation', text, { output: text }), mode, secrets)
  if (verdict === 'fail') return { failure: causeOf(`${title} failed:${listed}`) }
  return reasons.length > 0 ? { note: causeOf(listed.trim()).message } : {}
}

/** Has an actor judge the plan's changes, in a copy of the files. */
export async function review(
  activity: Activity,
  validation: Validation & { actor: string },
  files: Revision | null | undefined,
): Promise<Outcome> {
  const { services, workspace, secrets } = activity
  const { name, timeoutMs } = validation
  const title = `Validation "${name}"`
  const question = questionOf(activity, validation)
  if (question === undefined) return { note: 'No invariant has only text, so there was nothing to judge.' }

  const [actor, input] = await Promise.all([services.registry.get(validation.actor, 'review'), loadInput()])
  const mode = modeOf(actor)
  const diff = files ? (await workspace.repository.diff(files, { patch: true, renames: true })).patch : ''
  return inCopy(activity, 'review', files, async (cwd) => {
    if (!files) await copyScratch(activity, cwd)
    const changes = files ? await show(diff, cwd, services.stamp().id) : 'There is no diff: every file here is new.'
    const attempt = new Try(activity, { title, label: name, mode, cwd, timeoutMs: timeoutMs ?? actor.timeoutMs })
    const ctx = unrecorded(contextOf(attempt, input))
    try {
      const given = await attempt.run(() => askForReview(actor, ctx, { name, question, diff }, changes))
      return outcomeOf(activity, title, mode, given)
    } catch (thrown) {
      if (!(thrown instanceof TryFailed)) throw thrown
      const { message } = classify(thrown.cause, mode, secrets)
      return { failure: ownCause('validation', 'NoVerdict', `${title} was not judged: ${message}`), unjudged: thrown }
    }
  })
}
