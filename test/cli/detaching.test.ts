import { expect, test } from 'vitest'
import { steps } from '../support/world.ts'
import { Shell } from './shell.ts'

test('`--detach` is refused on the embedded store, before anything is stored', async () => {
  const shell = new Shell()
  const { messages } = await shell.json(2, ...shell.job({ steps: steps('true') }, '--detach'))
  expect(messages[0].text).toMatch(/needs a PostgreSQL store.*--store or PLANCHART_STORE/)
  expect((await shell.json(0, 'plan', 'list')).data.plans).toEqual([])
})

test('`plan wait` on a plan at rest exits as the move did', async () => {
  const shell = new Shell()
  const id = await shell.ran(1, { steps: steps('false') })
  expect((await shell.json(1, 'plan', 'wait', id)).data.state).toBe('errored')
})
