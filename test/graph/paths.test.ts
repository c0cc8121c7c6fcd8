import { afterAll, describe, expect, test } from 'vitest'
import { positionOf } from '../../machines/model/plan.ts'
import { type Edge, graphOf, nameOf, type Path, TRANSITIONS } from './graph.ts'
import { replayAll } from './replay.ts'
import { VARIANTS } from './samples.ts'

/** These carry what went before into what comes after, so they are also tried in pairs. */
const RECOVERY = ['RETRY', 'RESUME', 'ROLLBACK']
const STARTS_OVER = ['REPLAN', 'CORRECT', 'EXTEND']

const graph = graphOf(VARIANTS.bare)
const { edges } = graph
// Those that stop an undo are replayed in transitions.test.ts, on a plan that has one.
const recoveries = TRANSITIONS.filter(
  ({ eventType, source }) => [...RECOVERY, ...STARTS_OVER].includes(eventType) && source.key !== 'undoing',
)

/** The recovery transitions over phase × state, in which the finer states of each are one. */
const kinds = new Map<string, Set<Edge>>()
for (const edge of edges) {
  const { eventType } = edge.transitions[0]!
  const name = `${eventType} in ${positionOf(edge.from.plan)}`
  if (RECOVERY.includes(eventType)) kinds.set(name, (kinds.get(name) ?? new Set()).add(edge))
}

const simplePaths = graph.simplePaths()

afterAll(() => {
  const pairs = `${kinds.size ** 2} ordered pairs of the ${kinds.size} recoveries over phase × state`
  console.log(
    `${simplePaths.length} simple paths, ${recoveries.length} transitions that recover or start over, and ${pairs}`,
  )
})

test('every simple path over phase × state keeps the guarantees', async () => {
  await replayAll(simplePaths)
})

describe('a plan goes on to applied', () => {
  test.for(recoveries.map((each) => [nameOf(each), each] as const))('after %s', async ([, transition]) => {
    // By the shortest path there, and again for each number of steps that can be finished by then.
    const ways = edges.filter(({ transitions }) => transitions.includes(transition))
    const paths: Path[] = [...new Set(ways.map(({ from }) => from.plan.nextStep))].map((finished) =>
      graph.through((edge) => ways.includes(edge) && edge.from.plan.nextStep === finished),
    )
    expect(paths).not.toEqual([])
    await replayAll(paths)
  })

  test.for([...kinds])('after %s and then any other recovery', async ([, first]) => {
    const paths = [...kinds.values()].map((second) =>
      graph.through(
        (e) => first.has(e),
        (e) => second.has(e),
      ),
    )
    await replayAll(paths, { inMemory: true })
  })
})
