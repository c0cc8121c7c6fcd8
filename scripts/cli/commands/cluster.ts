import { once } from 'node:events'
import type { CliCommand } from '../command.ts'
import { EXIT } from '../exit.ts'
import { count } from '../flags.ts'
import { standing } from '../render/plan.ts'
import { done, hanging, MARKS } from '../render/text.ts'
import { plural } from '../render/words.ts'
import { work, worked } from '../work.ts'

export const wait: CliCommand = {
  usage: 'wait <id>',
  summary: 'follow a plan until it is at rest, and exit as its move would have',
  examples: ['plan wait 7QX4'],
  isQuick: true,
  async run(session, { id }: { id: string }) {
    // It is not made the session's subject, because Ctrl-C should end only the waiting.
    const plan = await session.plan(id)
    const outcome = await work(session, plan, async () => {
      const view = await plan.wait()
      return { ...view, warnings: view.applied?.push?.error ? [view.applied.push.error] : [] }
    })
    return worked(session, plan, outcome)
  },
}

export const worker: CliCommand = {
  usage: 'worker',
  summary: 'carry on plans that are due or detached, until it is stopped',
  flags: [count('--concurrency <n>', 'how many plans to run at once (default: 4)')],
  examples: ['worker', 'worker --store postgres://planchart@db.internal/plans', 'worker --concurrency 16'],
  async run(session, { concurrency }: { concurrency?: number }) {
    const { stderr, interruption } = session
    const { startWorker } = await import('../../../actors/cluster/public.ts')
    const data = { plansRun: 0 }
    const running = await startWorker({
      ...(await session.options()),
      concurrency,
      onRest(plan) {
        data.plansRun++
        stderr.print(standing(plan))
      },
      onError: ({ message }) => stderr.print(hanging(MARKS.warning, message)),
    })
    stderr.print([`Worker ${process.pid} is ready.`])

    if (!interruption.signal.aborted) await once(interruption.signal, 'abort')
    stderr.print(['Letting running steps finish. A second signal stops them.'])
    interruption.exitCode = EXIT.ok
    // The drain ends with the same close, and reports how that went.
    interruption.onRepeat = () => void running.close().catch(() => {})
    await running.drain()
    return { data, show: () => done(`Stopped after ${plural(data.plansRun, 'plan')}.`) }
  },
}
