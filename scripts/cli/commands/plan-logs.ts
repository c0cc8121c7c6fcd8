import type { LogEntry, PlanHandle } from '../../../index.ts'
import type { CliCommand } from '../command.ts'
import { flag } from '../flags.ts'
import type { Screen } from '../render/screen.ts'
import { bold, dim, MARKS } from '../render/text.ts'

/** Prints entries as they come, under a heading for each try. Gives whether there were any. */
async function print(screen: Screen, entries: AsyncIterable<LogEntry>): Promise<boolean> {
  let source: string | undefined
  let isMidLine = false
  for await (const { phase, step, label, try: tries, text } of entries) {
    const current = JSON.stringify([phase, step, label, tries])
    if (current !== source) {
      screen.print([isMidLine && '', [MARKS.busy, ' ', bold(label), tries > 1 && dim(`  try ${tries}`)]])
    }
    source = current
    isMidLine = !text.endsWith('\n')
    screen.write(screen.render(text))
    await screen.flushed()
    if (screen.failure) break
  }
  screen.print([isMidLine && ''])
  return source !== undefined
}

/** Tables count steps from 1, so a number that is copied from one means the step after. */
async function explainIndex(plan: PlanHandle, index: number): Promise<string> {
  const { totalSteps } = await plan.status()
  const meaning = index < totalSteps ? `step ${index + 1} of ${totalSteps}` : 'past the last step'
  return `--step counts from 0, so ${index} is ${meaning}. It also takes a name.`
}

export const logs: CliCommand = {
  usage: 'logs <id>',
  summary: 'show what the steps printed',
  flags: [
    flag('-f, --follow', 'keep going until the plan is at rest'),
    flag('--step <step>', 'only this step: its name, or its index in JSON, which is one below its number'),
  ],
  examples: ['plan logs 7QX4 --follow', 'plan logs 7QX4 --step build'],
  isQuick: true,
  async run(session, { id, follow, step }: { id: string; follow?: true; step?: string }) {
    const plan = await session.plan(id)
    const wanted = /^\d{1,9}$/.test(step ?? '') ? Number(step) : step
    const entries = plan.streamLogs({ step: wanted, follow, signal: session.interruption.signal })
    const show = async (): Promise<[]> => {
      if (typeof wanted === 'number') session.stderr.print([dim(await explainIndex(plan, wanted))])
      if (!(await print(session.stdout, entries))) session.stderr.print(['Nothing has been printed.'])
      return []
    }
    return { data: {}, list: { name: 'logs', items: entries }, show }
  },
}
