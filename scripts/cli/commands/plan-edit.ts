import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { mkdtemp, readFile, rm, writeFile } from 'node:fs/promises'
import { tmpdir } from 'node:os'
import { dirname, join } from 'node:path'
import { type Outcome, PlanchartError, type PlanHandle } from '../../../index.ts'
import type { CliCommand } from '../command.ts'
import { Declined } from '../exit.ts'
import { flag } from '../flags.ts'
import { hanging, MARKS } from '../render/text.ts'
import { plural } from '../render/words.ts'
import type { Session } from '../session.ts'
import { withSteps } from '../strategy.ts'

function headerOf(planId: string, finished: number): string {
  return `# The steps that plan ${planId} has still to run${finished > 0 ? `, after ${plural(finished, 'finished step')}` : ''}.
# Drop, reorder, reword or add them. Each needs a name, and a prompt or a command to run.
# To drop them all, leave only []. To change nothing, leave no step at all.

`
}

/** As git does it: the variable is a shell command, which may have arguments, and Ctrl-C is the editor's. */
async function openEditor(session: Session, editor: string, file: string): Promise<void> {
  const [exitCode, signal] = await session.lendTerminal((stop, stdio) => {
    const child = spawn('/bin/sh', ['-c', `trap : INT; ${editor} "$@"`, editor, file], { stdio })
    stop.addEventListener('abort', () => child.kill('SIGHUP'))
    return once(child, 'exit')
  })
  if (exitCode === 0) return
  const how = signal ? `was killed by ${signal}` : `exited with code ${exitCode}`
  throw new PlanchartError('INVALID_INPUT', `The editor, ${editor}, ${how}.`)
}

/** Opens the file until its steps are taken, or the person gives up. */
async function editUntilTaken(
  session: Session,
  editor: string,
  file: string,
  take: () => Promise<Outcome>,
): Promise<Outcome> {
  for (;;) {
    await openEditor(session, editor, file)
    if (!/^\s*[^#\s]/m.test(await readFile(file, 'utf8'))) throw new Declined()
    try {
      return await take()
    } catch (error) {
      if (!(error instanceof PlanchartError && error.code === 'INVALID_INPUT' && session.canAsk)) throw error
      session.stderr.print(hanging(MARKS.failed, error.message))
      if (!(await session.ask('Edit it again?'))) throw new Declined()
    }
  }
}

async function editInEditor(session: Session, plan: PlanHandle): Promise<Outcome> {
  await plan.check('edit')
  const editor = session.env.VISUAL || session.env.EDITOR || (session.canAsk && 'vi')
  if (!editor)
    throw new PlanchartError('INVALID_INPUT', 'There is no terminal for an editor. Give the steps with --file.')
  const { text, finished, digest } = await plan.unfinishedSteps()
  const file = join(await mkdtemp(join(tmpdir(), 'planchart-')), 'steps.yaml')
  const original = headerOf(plan.id, finished) + text
  await writeFile(file, original)
  let isKept = false
  try {
    return await editUntilTaken(session, editor, file, () => plan.edit({ file }, { expect: digest }))
  } catch (error) {
    const typed = await readFile(file, 'utf8').catch(() => original)
    isKept = typed !== original && /^\s*[^#\s]/m.test(typed)
    if (isKept) session.warn(`What you typed is kept. To use it: planchart plan edit ${plan.id} --file ${file}`)
    throw error
  } finally {
    if (!isKept) await rm(dirname(file), { recursive: true, force: true })
  }
}

export const edit: CliCommand = {
  usage: 'edit <id>',
  summary: 'drop, reorder, reword or add the steps that are still to run, in $EDITOR',
  flags: [flag('--file <file>', 'take the steps from this YAML or JSON list')],
  examples: ['plan edit 7QX4', 'plan edit 7QX4 --file steps.yaml'],
  async run(session, { id, file }: { id: string; file?: string }) {
    const plan = await session.planToMove(id)
    return withSteps(session, plan, await (file === undefined ? editInEditor(session, plan) : plan.edit({ file })))
  },
}
