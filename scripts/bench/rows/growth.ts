import { type Figure, type Findings, figure, ratio } from '../findings.ts'
import type { Lab } from '../lab.ts'
import { hasPeers, NO_PEERS } from '../peers.ts'
import { quantity } from '../report/numbers.ts'
import { type Contender, LANGGRAPH, PLANCHART, runSteps } from './contenders.ts'

const KEEPING_OUTPUTS: Contender[] = [
  { ...LANGGRAPH, variant: 'reducer' },
  { ...LANGGRAPH, label: 'LangGraph, delta channel', variant: 'delta' },
]

type Case = Contender & { steps: number }

async function measure(lab: Lab, cases: Case[], rounds?: number): Promise<{ time: Figure; size: Figure }[]> {
  const run = ({ steps, ...contender }: Case): ReturnType<typeof runSteps> =>
    runSteps(lab, contender, { plans: 1, steps, outputBytes: 1024 })
  return (await lab.interleave(cases, run, rounds)).map(({ contender, samples }) => {
    const label = `${contender.label}, ${quantity(contender.steps)} steps`
    const times = samples.map(({ ms }) => ms)
    const sizes = samples.map(({ bytesPerOutputByte }) => bytesPerOutputByte)
    return { time: figure(`${label}: time`, 'ms', times), size: figure(`${label}: store`, '× the outputs', sizes) }
  })
}

export async function growth(lab: Lab): Promise<Findings> {
  const [few, many] = [lab.scaled(1000), lab.scaled(1000) * 10]
  const ours = [few, many].map((steps) => ({ ...PLANCHART, steps }))
  const theirs = KEEPING_OUTPUTS.map((peer) => ({ ...peer, steps: few }))
  const measured = await measure(lab, ours)
  // These are for scale and in no ratio. One short run is enough, and a long one would write some 50 GB.
  const peers = hasPeers(lab) ? await measure(lab, theirs, 1) : []
  const [short, long] = measured
  const size = Math.max(...measured.map((each) => each.size.median))
  return {
    work: `1 KB of output a step, ${quantity(few)} → ${quantity(many)} steps`,
    figures: [...measured, ...peers].flatMap((each) => [each.time, each.size]),
    targets: [
      ...ratio('Time for ten times the steps', [long?.time, short?.time], { sense: '≤', bound: 12 }),
      { label: 'Store over outputs, at the worse length', value: size, unit: '×', sense: '≤', bound: 3 },
    ],
    skipped: peers.length > 0 ? undefined : NO_PEERS,
  }
}
