import { getAdjacencyMap } from '@xstate/graph'
import { expect, test } from 'vitest'
import { type AnyStateNode, transition } from 'xstate'
import type { Plan } from '../../machines/model/plan.ts'
import { namesOwner, type OwnerEvent, type OwnerSnapshot, ownerMachine } from '../../machines/owner.ts'

const BOTH = [true, false]
const EVENTS: OwnerEvent[] = [
  ...BOTH.flatMap((isDetached) => (['ADOPTED', 'DETACH'] as const).map((type) => ({ type, isDetached }))),
  ...BOTH.flatMap((runsHere) => BOTH.map((hasMail) => ({ type: 'COMMANDED', runsHere, hasMail }) as const)),
  ...(['DECLINED', 'MAIL', 'RESTED', 'TIDIED', 'RELEASED', 'LOSE', 'ABANDONED', 'CLAIM'] as const).map((type) => ({
    type,
  })),
]
/** The events that end each task. */
const ENDINGS = {
  adopt: ['ADOPTED', 'DECLINED'],
  command: ['COMMANDED'],
  tidy: ['TIDIED'],
  release: ['RELEASED'],
  abandon: ['ABANDONED'],
}

const keyOf = ({ value, context }: OwnerSnapshot) => JSON.stringify([value, context])
const states = Object.values(getAdjacencyMap(ownerMachine, { events: EVENTS })).map(({ state }) => state)

function edgesOf(from: OwnerSnapshot) {
  return EVENTS.filter((event) => from.status === 'active' && from.can(event)).map((event) => {
    const [to, actions] = transition(ownerMachine, from, event)
    const tasks = actions.flatMap(
      ({ params }) => (params as { event?: { task: keyof typeof ENDINGS } })?.event?.task ?? [],
    )
    return { from, event, to, tasks }
  })
}
const edges = states.flatMap(edgesOf)

function reachable(from: OwnerSnapshot, follows = (_: OwnerEvent) => true) {
  const found = new Map([[keyOf(from), from]])
  for (const state of found.values())
    for (const { event, to } of edgesOf(state)) if (follows(event)) found.set(keyOf(to), to)
  return [...found.values()]
}

test('the events take every transition of the chart', () => {
  const nodes = (node: AnyStateNode): AnyStateNode[] => [node, ...Object.values(node.states).flatMap(nodes)]
  const all = nodes(ownerMachine.root).flatMap(({ transitions }) => [...transitions.values()].flat())
  expect(new Set(edges.flatMap(({ from, event }) => ownerMachine.getTransitionData(from, event)))).toEqual(new Set(all))
})

test('every state leads to an end, with no loss and no new command', () => {
  const isStuck = (state: OwnerSnapshot) =>
    !reachable(state, ({ type }) => type !== 'LOSE' && type !== 'MAIL').some(({ status }) => status === 'done')
  expect(states.filter(isStuck).map(keyOf)).toEqual([])
})

test('a transition gives one task at most, and its state takes each event that can end that task', () => {
  const commanding = edges.filter(({ tasks }) => tasks.length > 0)
  expect(new Set(commanding.flatMap(({ tasks }) => tasks))).toEqual(new Set(['command', 'tidy', 'release', 'abandon']))
  for (const { to, tasks } of commanding) {
    expect(tasks).toHaveLength(1)
    expect(EVENTS.filter((event) => ENDINGS[tasks[0]!].includes(event.type) && !to.can(event))).toEqual([])
  }
})

test('whatever may write can be lost, and nothing is written or commanded after that', () => {
  const writing = states.filter((state) => state.hasTag('writes'))
  const losses = edges.filter(({ event }) => event.type === 'LOSE')
  expect(losses.map(({ from }) => keyOf(from))).toEqual(writing.map(keyOf))
  const after = losses.flatMap(({ to }) => reachable(to))
  expect(new Set(after.map(({ value }) => value))).toEqual(new Set(['losing', 'lost']))
  expect(
    after.filter((state) => state.hasTag('writes') || edgesOf(state).some(({ tasks }) => tasks.length > 0)),
  ).toEqual([])
})

test('a plan that was taken up is released only by way of tidying, and its last commit names no owner', () => {
  const sources = (value: object | string) =>
    new Set(
      edges
        .filter(({ from, to }) => to.matches(value as never) && !from.matches(value as never))
        .map(({ event }) => event.type),
    )
  expect([sources('released'), sources({ settling: 'releasing' })]).toEqual([
    new Set(['DECLINED', 'RELEASED']),
    new Set(['TIDIED']),
  ])
  const busy = { substate: 'working', writing: {}, hasChildren: true } as Plan
  const naming = states.filter((state) => namesOwner(state, busy, true))
  expect(new Set(naming.map(({ value }) => Object.values(value).join()))).toEqual(
    new Set(['commanding', 'working', 'tidying']),
  )
})
