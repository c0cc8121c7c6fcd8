import { type Findings, figure, ratio } from '../findings.ts'
import type { Lab } from '../lab.ts'
import type { Landmarks, Memory, Query } from '../probes/stored-plans.ts'
import { quantity } from '../report/numbers.ts'

const MB = 1e6
const FEW = 100
const COMMANDS: [Query, string][] = [
  ['status', 'Status'],
  ['list', 'List of 20 errored'],
  ['resume', 'Resume'],
]

interface Filled extends Landmarks {
  dataDir: string
  plans: number
  memory: Memory[]
}

async function fill(lab: Lab, sizes: number[]): Promise<Filled> {
  const dataDir = lab.folder()
  const filled = await lab.probe('fillStore', { dataDir, sizes, runs: lab.settings.runs })
  return { ...filled, dataDir, plans: Math.max(...sizes) }
}

export function smallStore(lab: Lab): Promise<Filled> {
  return fill(lab, [FEW])
}

function largeStore(lab: Lab): Promise<Filled> {
  const many = lab.scaled(100_000, 2 * FEW)
  console.error(`Running ${quantity(many)} plans, to fill a store…`)
  return fill(lab, [lab.scaled(1000, FEW), many])
}

export async function flat(lab: Lab): Promise<Findings> {
  const [small, large] = [await lab.shared(smallStore), await lab.shared(largeStore)]
  const findings: Findings = { work: `${FEW} → ${quantity(large.plans)} stored plans`, figures: [], targets: [] }
  for (const [query, title] of COMMANDS) {
    const tallies = await lab.interleave([small, large], (store) => lab.probe('query', { ...store, query }))
    const figuresOf = (key: 'wholeMs' | 'callMs', how: string): Findings['figures'] =>
      tallies.map(({ contender, samples }) => {
        const times = samples.map((sample) => sample[key])
        return figure(`${title}, ${how}, ${quantity(contender.plans)} plans`, 'ms', times)
      })
    const whole = figuresOf('wholeMs', 'open to close')
    findings.figures.push(...whole, ...figuresOf('callMs', 'the call alone'))
    findings.targets.push(...ratio(`${title}: time, large over small`, whole.toReversed(), { sense: '≤', bound: 1.5 }))
  }
  return findings
}

export async function heap(lab: Lab): Promise<Findings> {
  const { memory, plans } = await lab.shared(largeStore)
  const heaps = memory.map((each) => figure(`Heap after ${quantity(each.plans)} plans`, 'MB', [each.heapBytes / MB]))
  const resident = memory.map((each) =>
    figure(`Whole process after ${quantity(each.plans)} plans`, 'MB', [each.residentBytes / MB]),
  )
  const value = Number(heaps[1]?.median) - Number(heaps[0]?.median)
  return {
    work: `${quantity(plans)} plans come to rest in one process`,
    figures: [...heaps, ...resident],
    targets: [{ label: 'Growth of the heap', value, unit: ' MB', sense: '≤', bound: 20 }],
  }
}
