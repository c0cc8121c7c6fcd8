import { readFile, writeFile } from 'node:fs/promises'
import { join } from 'node:path'
import { WorkError } from '../../../machines/model/errors.ts'
import type { ApplyIntent } from '../../../machines/model/files.ts'
import { listPaths } from '../../../machines/model/paths.ts'
import { shellQuote } from '../../../machines/model/shell-quote.ts'
import { type Commit, type Hook, Rehearsal } from '../../../store/git/index.ts'
import { classify } from '../../agents/classify/index.ts'
import { projectOf } from '../../plans/files.ts'
import { type Activity, TryFailed } from '../activity.ts'
import { warn } from '../owned-plan.ts'
import { setUp } from '../setup.ts'
import { shell } from '../shell.ts'
import { Try } from '../try.ts'
import { closeSandbox, ValidationFailed } from '../validate.ts'
import { applyWithout } from './part.ts'

/** From the sandbox's root, as git names them to a hook. */
const MESSAGE_FILE = '.git/COMMIT_EDITMSG'
const HOOK_ENV = { GIT_INDEX_FILE: '.git/index', GIT_EDITOR: ':' }

const HINTS = {
  'pre-commit': 'Edit the files in the sandbox until the hook passes, then retry. Or apply without --verify.',
  'commit-msg': 'Apply with a --message that the hook takes, or without --verify. Retry if the hook was at fault.',
}

function refusal(activity: Activity, { name }: Hook, message: string, output: string, hint = HINTS[name]): TryFailed {
  // No edit changes what an earlier step left, and no --message changes its name.
  const perStep = {
    hint: 'Each step is judged as it was, and under its own name. Apply them as one commit.',
    remedy: applyWithout(activity, 'commitPerStep'),
  }
  const advice = activity.plan.applyRequest.commitPerStep ? perStep : { hint }
  return new TryFailed(new ValidationFailed('validation', message, { output, ...advice }), 'shell')
}

async function runHook(activity: Activity, hook: Hook, commit: Commit, rehearsal: Rehearsal): Promise<void> {
  const { checkout } = activity.workspace
  const [subject] = commit.message.split('\n')
  const title = `The ${hook.name} hook${activity.plan.applyRequest.commitPerStep ? `, on "${subject}",` : ''}`
  const run = `${shellQuote(hook.file)}${hook.name === 'commit-msg' ? ` ${MESSAGE_FILE}` : ''}`
  const attempt = new Try(activity, { title, label: hook.name, mode: 'shell' })
  const failure = await attempt
    .run(() => shell(attempt, { run, shell: 'sh', cwd: checkout.path, env: HOOK_ENV }))
    .catch((thrown: unknown) => {
      if (!(thrown instanceof TryFailed) || activity.isStopped) throw thrown
      return classify(thrown.cause, 'shell', activity.secrets)
    })
  const after = await checkout.peek(commit.id)
  await activity.workspace.noteChange(activity, commit.id, after)
  const changed = new Set([
    ...(await activity.workspace.repository.changes(commit.id, after)).map(({ path }) => path),
    ...(await rehearsal.restaged()),
  ])
  if (changed.size > 0) {
    const hint = 'Make the same changes in the sandbox, as by running the formatter there, then retry.'
    const message = `${title} changed ${listPaths([...changed])}, and only what was validated may land`
    throw refusal(activity, hook, message, attempt.output, hint)
  }
  if (failure) throw refusal(activity, hook, failure.message, failure.traceback, failure.hint)
}

/** Gives the commit, with its message as the hooks have left it. */
async function verify(activity: Activity, hooks: Hook[], commit: Commit, branch: string | null): Promise<Commit> {
  const { checkout, repository } = activity.workspace
  const rehearsal = new Rehearsal(repository.store, checkout, commit)
  const files = await rehearsal.checkOut()
  await setUp(activity, files)
  await rehearsal.stage(files, branch)
  const file = join(checkout.path, MESSAGE_FILE)
  for (const hook of hooks) {
    await writeFile(file, commit.message)
    await runHook(activity, hook, commit, rehearsal)
    await rehearsal.dropLinks()
  }
  const message = hooks.at(-1)?.name === 'commit-msg' ? await readFile(file, 'utf8') : commit.message
  if (message.trim() !== '') return { ...commit, message }
  throw new WorkError('validation', 'The commit-msg hook left the message empty', { hint: HINTS['commit-msg'] })
}

/** Runs the project's hooks in the sandbox, on each commit of an apply. Gives the apply, with the messages they wrote. */
export async function runHooks(activity: Activity, intent: ApplyIntent): Promise<ApplyIntent> {
  const { plan, services, workspace } = activity
  const { repository } = workspace
  const project = await projectOf(services, plan)
  const [hooks, series] = await Promise.all([repository.hooks(project), repository.series(intent)])
  if (hooks.length === 0) warn(activity, ['The project has no pre-commit or commit-msg hook for --verify to run.'])
  if (hooks.length === 0 || series.length === 0) return intent

  await workspace.open(activity)
  await activity.durable()
  const verified: Commit[] = []
  try {
    for (const commit of series) verified.push(await verify(activity, hooks, commit, intent.branch))
  } finally {
    if (!activity.isStopped) await closeSandbox(activity)
  }
  const isReworded = verified.some(({ message }, index) => message !== series[index]?.message)
  return isReworded ? repository.reword(intent, verified, project) : intent
}
