import { describe, expect, test } from 'vitest'
import { isFinal, type Plan } from '../../machines/model/plan.ts'
import type { Unstamped } from '../../machines/plan/events.ts'
import type { Facts } from '../../machines/plan/gate.ts'
import { next, snapshotOf } from '../../machines/plan/snapshot.ts'
import { EXPECTATIONS } from './expectations.ts'
import { graphOf, nameOf, placeOf, STAMP, STATE_NODES, TRANSITIONS } from './graph.ts'
import { Model } from './model.ts'
import { goodFacts, isExplored, isSpent, LABELS, VARIANTS } from './samples.ts'

const graphs = Object.entries(VARIANTS).map(([name, variant]) => ({ name, graph: graphOf(variant) }))
const nodes = graphs.flatMap(({ graph }) => graph.nodes)
const edges = nodes.flatMap((node) => node.edges)

test('the samples reach every state of the chart', () => {
  const leaves = STATE_NODES.filter(({ states }) => Object.keys(states).length === 0).map(placeOf)
  expect(new Set(nodes.map(({ place }) => place))).toEqual(new Set(leaves))
  console.log(`${leaves.length} states, unfolded into ${nodes.length} nodes and ${edges.length} edges`)
})

test('the samples take every transition of the chart, and each branch of a guarded one', () => {
  const taken = new Set(edges.flatMap(({ transitions }) => transitions))
  const missed = TRANSITIONS.filter((each) => !taken.has(each)).map(nameOf)
  expect(missed, 'Each needs a sample, a row of expectations and a driver').toEqual([])
  expect(new Set(edges.map(({ label }) => label))).toEqual(new Set(LABELS))
})

test('only the gate leads into processing', () => {
  const within = (node: { path: string[] }) => node.path[1] === 'processing' && node.path[0]
  const doors = TRANSITIONS.filter(({ source, target }) =>
    target?.some((node) => within(node) && within(node) !== within(source)),
  )
  expect(doors.map(nameOf)).toEqual([
    'CHECKED (branch 1) in strategize/queued.checking',
    'CHECKED (branch 1) in execute/queued.checking',
    'CHECKED (branch 1) in apply/queued.checking',
  ])
  const entries = edges.filter(({ from, to }) => from.plan.state !== 'processing' && to.plan.state === 'processing')
  expect(new Set(entries.map(({ label }) => label))).toEqual(new Set(['CHECKED']))
})

test.for<[string, Partial<Facts>]>([
  ['action', { action: 'missing' }],
  ['actors', { actors: [{ name: 'local/gone', needed: 'execute', roles: null }] }],
  ['tools', { programs: [{ name: 'make', found: false }] }],
  ['policy', { profileExists: false }],
  ['rollback', { restorable: null }],
  ['resources', { project: 'different' }],
  ['validations', { validations: [{ name: 'tests', resolves: false }] }],
  ['freeze', { hostGuards: [{ name: 'freeze', answer: 'Releases are frozen.' }] }],
])('the %s guard alone keeps the gate shut, however the plan came to it', ([guard, flaw]) => {
  const atGate = nodes.filter(
    ({ plan }) => plan.substate === 'checking' && !isSpent(plan) && (guard !== 'rollback' || plan.head),
  )
  const outcomes = atGate.map(({ plan }) => {
    const { state, error } = next(plan, { type: 'CHECKED', facts: { ...goodFacts(plan), ...flaw }, ...STAMP }).plan
    return `${state} ${error?.category} ${error?.message.split(':')[0]}`
  })
  expect(new Set(outcomes)).toEqual(new Set([`errored preflight ${guard}`]))
})

describe('a program that drives the chart itself can still send', () => {
  const working = (phase: string) => nodes.filter(({ plan }) => plan.phase === phase && plan.substate === 'working')
  const outcomes = (from: typeof nodes, event: Unstamped) =>
    new Set(from.map(({ plan }) => JSON.stringify(snapshotOf(next(plan, { ...event, ...STAMP }).plan).value)))
  const just = (...values: object[]) => new Set(values.map((value) => JSON.stringify(value)))

  test('STEP_START, whenever no step is running and one is left', () => {
    const ready = working('execute').filter(({ plan }) => !plan.running && plan.nextStep < plan.totalSteps)
    expect(outcomes(ready, { type: 'STEP_START', name: 'step' })).toEqual(
      just({ execute: { processing: { working: 'stepping' } } }, { execute: 'paused' }),
    )
  })

  test('INTEND, anywhere in the work of apply', () => {
    expect(outcomes(working('apply'), { type: 'INTEND', intent: {} as never })).toEqual(
      just({ apply: { processing: 'committing' } }),
    )
  })

  test('APPLIED, anywhere in the work of an apply that writes no project', () => {
    const from = working('apply').filter(({ plan }) => !plan.project || plan.parent)
    const applied = { branch: null, commit: null, filesChanged: 0 }
    expect(outcomes(from, { type: 'APPLIED', applied })).toEqual(just({ apply: 'applied' }))
  })
})

describe.for(graphs)('for a $name plan', ({ graph }) => {
  test('no state is a dead end, even for one who will not discard work', () => {
    const isCancelled = ({ state, undoing }: Plan) => state === 'cancelled' || undoing?.reason === 'cancel'
    const canEnd = new Set(graph.nodes.filter(({ plan }) => isFinal(plan)))
    const sources = new Map(graph.nodes.map((node) => [node, [] as typeof graph.nodes]))
    for (const { from, label, to } of graph.edges) {
      const discards =
        /^(rollback|replan|correct --mode revert)/.test(label) || isCancelled(to.plan) !== isCancelled(from.plan)
      if (!discards) sources.get(to)!.push(from)
    }
    for (const node of canEnd) for (const from of sources.get(node)!) canEnd.add(from)
    const stuck = graph.nodes.filter((node) => !canEnd.has(node))
    expect(stuck.map(({ place }) => place)).toEqual([])
  })

  test('every state takes just what the table of expectations allows, and goes where it says', () => {
    for (const [node, path] of graph.routes()) {
      const after = (...more: typeof path) => {
        const m = new Model(graph.variant)
        for (const label of [...path, ...more]) EXPECTATIONS[label].does(m)
        return m
      }
      const m = after()
      const allowed = LABELS.filter(
        (label) => isExplored(node.plan, label, graph.variant) && EXPECTATIONS[label].from(m),
      )
      expect(
        node.edges.map(({ label, to }) => `${label}: ${to.place} ${to.plan.activity}`),
        `After ${path.join(' → ')}`,
      ).toEqual(
        allowed
          .map((label) => [label, after(label)] as const)
          .map(([label, to]) => `${label}: ${to.place} ${to.activity}`),
      )
    }
  })
})
