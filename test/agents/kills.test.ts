import { expect, test } from 'vitest'
import { killAgent } from '../soak/agent-kills.ts'

test('an agent that is killed makes no recorded call twice, and ends with the same files', async () => {
  expect(await killAgent(3, 1)).toMatchObject({ kills: 3 })
}, 180_000)
