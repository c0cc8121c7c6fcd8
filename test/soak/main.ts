// `npm run soak`. With no count given it runs every part at full size; with any, only those that are named.
// To replay a simulated run that failed: npm run soak -- --git-runs 1 --seed ITS_SEED --shrink
import { parseArgs } from 'node:util'
import { compareWithGit } from '../git/differential.ts'
import { openMemory } from '../simulator/memory-store.ts'
import { simulate } from '../simulator/simulate.ts'
import { killAgent } from './agent-kills.ts'
import { crowd } from './crowd.ts'
import { killRepeatedly } from './kills.ts'

const FULL = {
  'memory-runs': 9400,
  'level-runs': 500,
  'git-runs': 100,
  'differential-runs': 300,
  kills: 1000,
  'agent-kills': 100,
  processes: 8,
}

const text = { type: 'string' } as const
const { values } = parseArgs({
  options: {
    'memory-runs': text,
    'level-runs': text,
    'git-runs': text,
    'differential-runs': text,
    kills: text,
    'agent-kills': text,
    processes: text,
    plans: { ...text, default: '25' },
    seed: { ...text, default: '1' },
    shrink: { type: 'boolean' },
  },
})

function numberOf(flag: keyof typeof FULL | 'plans' | 'seed') {
  if (/^\d+$/.test(String(values[flag]))) return Number(values[flag])
  throw new Error(`--${flag} takes a whole number`)
}

const [plans, { shrink }] = [numberOf('plans'), values]
let seed = numberOf('seed')
const PARTS = {
  'memory-runs': (runs: number) => simulate({ seed, runs, shrink, hasProject: false, store: openMemory }),
  'level-runs': (runs: number) => simulate({ seed, runs, shrink, hasProject: false }),
  'git-runs': (runs: number) => simulate({ seed, runs, shrink, hasProject: true }),
  'differential-runs': (runs: number) => compareWithGit({ seed, runs }),
  kills: (count: number) => killRepeatedly(count, seed, ({ kills }) => console.error(`  ${kills ?? 0} kills`)),
  'agent-kills': (count: number) => killAgent(count, seed),
  processes: (count: number) => crowd(count, plans),
}

const all = Object.keys(PARTS) as (keyof typeof PARTS)[]
const named = all.filter((part) => values[part] !== undefined)
for (const part of named.length > 0 ? named : all) {
  const count = named.length > 0 ? numberOf(part) : FULL[part]
  const startedAt = performance.now()
  console.log(`--${part} ${count} --seed ${seed}`)
  const tally = await PARTS[part](count)
  for (const name of Object.keys(tally).sort()) console.log(`${String(tally[name]).padStart(8)}  ${name}`)
  console.log(`Passed in ${Math.round((performance.now() - startedAt) / 1000)} s\n`)
  // No two parts play the same scenarios.
  seed += count
}
