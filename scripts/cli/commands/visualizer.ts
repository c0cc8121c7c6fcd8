import { once } from 'node:events'
import type { ChartFormat } from '../../visualizer/index.ts'
import type { CliCommand } from '../command.ts'
import { flag } from '../flags.ts'
import { bold, dim, indent, MARKS } from '../render/text.ts'

const ui: CliCommand = {
  usage: 'ui',
  summary: 'watch and steer plans in a browser',
  flags: [flag('--port <number>', 'listen on this port (default: any that is free)')],
  examples: ['ui', 'ui --port 4100'],
  async run(session, { port = '0' }: { port?: string }) {
    const { serveVisualizer } = await import('../../visualizer/index.ts')
    const { signal } = session.interruption
    const visualizer = await serveVisualizer(await session.runtime(), { port: /^\d+$/.test(port) ? Number(port) : NaN })
    const advice = 'Whoever has this address can run your plans. Ctrl-C stops, and pauses what the page started.'
    return {
      data: { url: visualizer.url },
      show: () => [[MARKS.busy, ' Planchart is at ', bold(visualizer.url)], ...indent([dim(advice)])],
      async linger() {
        if (!signal.aborted) await once(signal, 'abort')
        await visualizer.close()
      },
    }
  },
}

const chart: CliCommand = {
  usage: 'chart',
  summary: 'print the statechart that every plan follows',
  flags: [
    flag('--as <kind>', 'what to write it as').choices(['mermaid', 'svg', 'json']).default('mermaid'),
    flag('--plan <id>', 'trace the path of this plan on it'),
  ],
  examples: ['chart', 'chart --as svg --plan 7QX4'],
  isQuick: true,
  async run(session, { as, plan }: { as: ChartFormat; plan?: string }) {
    const { exportChart } = await import('../../visualizer/index.ts')
    const text = await exportChart(as, plan === undefined ? undefined : await session.plan(plan))
    return { data: { as, text }, show: () => [text] }
  },
}

export const visualizer = [ui, chart]
