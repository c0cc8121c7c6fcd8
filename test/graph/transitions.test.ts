import { afterAll, expect, test } from 'vitest'
import { type Edge, type Graph, graphOf, nameOf, type Path, TRANSITIONS } from './graph.ts'
import { replay } from './replay.ts'
import { LABELS, VARIANTS } from './samples.ts'

/** A new plan for each transition would spend its time on git's getting there. Long tours are hard to read. */
const GOALS_PER_TOUR = 9

const graphs = Object.values(VARIANTS).map((variant) => graphOf(variant))

/** With one step finished and one to go there is most to lose, so a transition is taken there if it can be. */
const isMidway = ({ from: { plan } }: Edge) => plan.phase === 'execute' && plan.nextStep === 1
const isEnd = ({ to }: Edge) => to.plan.state === 'cancelled' || to.plan.state === 'applied'

/** The edges that would meet a goal, in the first graph that has any. */
function waysOf(fits: (edge: Edge) => boolean) {
  const ways = graphs.map(({ edges }) => edges.filter(fits)).find((each) => each.length > 0) ?? []
  return new Set(ways.some(isMidway) ? ways.filter(isMidway) : ways)
}

const goals = new Map([
  ...TRANSITIONS.map((each) => [nameOf(each), waysOf(({ transitions }) => transitions.includes(each))] as const),
  ...LABELS.map((label) => [`"${label}"`, waysOf((edge) => edge.label === label)] as const),
])
const metBy = (edge: Edge) => [...goals].filter(([, ways]) => ways.has(edge)).map(([name]) => name)

/** Goes to the nearest goal that is still unmet, again and again. */
function tour(graph: Graph) {
  const [path, met]: [Path, string[]] = [[], []]
  for (let node = graph.start, count = 0; count < GOALS_PER_TOUR; count++) {
    const unmet = new Set([...goals.values()].flatMap((ways) => [...ways]))
    const isLast = count === GOALS_PER_TOUR - 1
    const leg =
      graph.nearest(node, (edge) => unmet.has(edge) && isEnd(edge) === isLast) ??
      graph.nearest(node, (edge) => unmet.has(edge))
    if (!leg) break
    for (const label of leg.path) {
      const taken = node.edges.find((each) => each.label === label)!
      for (const name of metBy(taken)) if (goals.delete(name)) met.push(name)
      path.push(label)
      node = taken.to
    }
  }
  return { variant: graph.variant, path, met }
}

const tours: ReturnType<typeof tour>[] = []
for (const graph of graphs) for (let next = tour(graph); next.path.length > 0; next = tour(graph)) tours.push(next)

afterAll(() => console.log(`${TRANSITIONS.length} transitions, replayed in ${tours.length} tours`))

test('the tours take every transition and every sample', () => {
  expect([...goals.keys()]).toEqual([])
})

test.for(
  tours.map((each) => [each.met.filter((name) => !name.startsWith('"')).join(', ') || each.met.join(), each] as const),
)('the guarantees hold for %s', ([, each]) => replay(each.variant, each.path))
