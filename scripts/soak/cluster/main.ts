// Runs plans on three workers while they are killed and frozen and PostgreSQL crashes, and checks what came of it.
import { parseArgs } from 'node:util'
import { chaos } from './chaos.ts'

const TAKEOVER_LIMIT_MS = 15_000

const { values } = parseArgs({
  options: { plans: { type: 'string', default: '200' }, gap: { type: 'string', default: '10' } },
})
const report = await chaos({
  plans: Number(values.plans),
  gapSeconds: Number(values.gap),
  stepSeconds: 0.2,
  maxRounds: Infinity,
})
const { applied, seconds, kills, freezes, restarts, takeoversMs, problems } = report
const [median = 0, longest = 0] = [takeoversMs[takeoversMs.length >> 1], takeoversMs.at(-1)]
const late = takeoversMs.filter((ms) => ms > TAKEOVER_LIMIT_MS).length
if (late > 0) problems.push(`${late} takeovers took more than ${TAKEOVER_LIMIT_MS} ms`)

console.log(`Applied    ${applied} of ${values.plans} plans in ${seconds} s
Faults     ${kills} kills, ${freezes} freezes, ${restarts} crashes of PostgreSQL
Takeovers  ${takeoversMs.length}: median ${median} ms, longest ${longest} ms
Problems   ${problems.join('\n           ') || 'none'}`)
process.exitCode = problems.length > 0 ? 1 : 0
