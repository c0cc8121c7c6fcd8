import assert from 'node:assert/strict'
import { execFile } from 'node:child_process'
import { join } from 'node:path'
import { promisify } from 'node:util'
import { type Figure, type Findings, figure, ratio } from '../findings.ts'
import type { Lab } from '../lab.ts'
import { PEERS, ROOT } from '../paths.ts'
import { hasPeers, NO_PEERS } from '../peers.ts'
import { timeMs } from '../probes/timing.ts'
import { smallStore } from './stored-plans.ts'

/** Of each peer, only the entry point that defines workflows, without its store. */
const PEER_IMPORTS = [
  { label: 'DBOS', specifier: '@dbos-inc/dbos-sdk', cwd: PEERS },
  { label: 'LangGraph', specifier: '@langchain/langgraph', cwd: PEERS },
  { label: 'Mastra', specifier: '@mastra/core/workflows', cwd: PEERS },
]

/** A round that does not count comes first, so that every file is in the page cache. */
async function compare<Contender extends { label: string }>(
  lab: Lab,
  contenders: Contender[],
  measure: (contender: Contender) => Promise<number>,
  rounds: number,
): Promise<Figure[]> {
  await lab.interleave(contenders, measure, 1)
  const tallies = await lab.interleave(contenders, measure, rounds)
  return tallies.map(({ contender, samples }) => figure(contender.label, 'ms', samples))
}

export async function cli(lab: Lab): Promise<Findings> {
  const { dataDir, erroredId } = await lab.shared(smallStore)
  const status = [join(ROOT, 'dist/scripts/cli/bin.js'), 'plan', 'status', erroredId, '--data-dir', dataDir]
  const commands = [
    { label: 'Planchart', args: status, prints: erroredId },
    { label: 'node -e 0', args: ['-e', '0'], prints: '' },
  ]
  const run = ({ args, prints }: (typeof commands)[number]): Promise<number> =>
    timeMs(async () => {
      const { stdout } = await promisify(execFile)(process.execPath, args, { env: {}, signal: lab.signal })
      assert(stdout.includes(prints), `Expected ${prints} in: ${stdout}`)
    })
  // These are short and noisy, so they get more rounds.
  const figures = await compare(lab, commands, run, lab.settings.runs * 4)
  const targets = ratio('Time over node -e 0', figures, { sense: '≤', bound: 5 })
  return { work: 'planchart plan status, the whole process', figures, targets }
}

export async function load(lab: Lab): Promise<Findings> {
  const peers = hasPeers(lab) ? PEER_IMPORTS : []
  const contenders = [{ label: 'Planchart', specifier: 'planchart', cwd: ROOT }, ...peers]
  async function run({ specifier, cwd }: (typeof contenders)[number]): Promise<number> {
    const script = `const at = performance.now(); await import('${specifier}'); console.log(performance.now() - at)`
    return Number(await lab.exec([process.execPath, '--input-type=module', '-e', script], cwd))
  }
  const figures = await compare(lab, contenders, run, lab.settings.runs)
  const [lightest] = figures.slice(1).sort((a, b) => a.median - b.median)
  const targets = ratio('Time over the lightest peer', [figures[0], lightest], { sense: '≤', bound: 1 })
  return { work: 'Importing the library', figures, targets, skipped: peers.length > 0 ? undefined : NO_PEERS }
}
