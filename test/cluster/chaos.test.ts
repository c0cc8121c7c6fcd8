import { expect, test } from 'vitest'
import { chaos } from '../../scripts/soak/cluster/chaos.ts'

test('every plan is applied once, though a worker is killed, another is frozen, and PostgreSQL crashes', async () => {
  const report = await chaos({ plans: 12, stepSeconds: 3, gapSeconds: 1.5, maxRounds: 1 })
  expect(report).toMatchObject({ applied: 12, problems: [], kills: 1, freezes: 1, restarts: 1 })
  expect(report.takeoversMs.length).toBeGreaterThan(0)
})
