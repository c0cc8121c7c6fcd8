import { getAdjacencyMap, getShortestPaths, getSimplePaths } from '@xstate/graph'
import { type AnyStateNode, type AnyTransitionDefinition, fromTransition, transition } from 'xstate'
import { isAtRest, type Plan, type ProjectLink, positionOf } from '../../machines/model/plan.ts'
import { BUILTIN_PROFILES } from '../../machines/model/profiles.ts'
import { planMachine } from '../../machines/plan/chart.ts'
import { createPlan } from '../../machines/plan/create.ts'
import type { Unstamped } from '../../machines/plan/events.ts'
import { type PlanSnapshot, snapshotOf } from '../../machines/plan/snapshot.ts'
import { classOf, definitionAfter, isExplored, LABELS, type Label, SAMPLES, type Variant } from './samples.ts'

export type Path = Label[]

export interface Node {
  key: string
  /** Such as `execute/queued.checking`. */
  place: string
  /** The first plan of its class that was met. */
  plan: Plan
  edges: Edge[]
}

export interface Edge {
  from: Node
  label: Label
  to: Node
  /** The chart's own transitions that the sample's events took. */
  transitions: AnyTransitionDefinition[]
}

export const STAMP = { at: '2030-01-01T00:00:00.000Z', id: 'id' }

const descendants = (node: AnyStateNode): AnyStateNode[] => [node, ...Object.values(node.states).flatMap(descendants)]
export const STATE_NODES = descendants(planMachine.root)
export const TRANSITIONS: AnyTransitionDefinition[] = STATE_NODES.flatMap((node) => [
  ...[...node.transitions.values()].flat(),
  ...(node.always ?? []),
])

export const placeOf = ({ path }: Pick<AnyStateNode, 'path'>) => path.join('.').replace('.', '/') || 'any state'

export function nameOf(each: AnyTransitionDefinition) {
  const branches = each.source.transitions.get(each.eventType) ?? []
  const branch = branches.length > 1 ? ` (branch ${branches.indexOf(each) + 1})` : ''
  return `${each.eventType}${branch} in ${placeOf(each.source)}`
}

const pathOf = (value: unknown): string[] =>
  typeof value === 'string' ? [value] : Object.entries(value as object).flatMap(([key, rest]) => [key, ...pathOf(rest)])

const keyOf = ({ value, context }: PlanSnapshot) => JSON.stringify([value, classOf(context.plan)])

/** Runs a sample through the chart. Gives undefined if the chart does not take it. */
function take(from: PlanSnapshot, label: Label) {
  const events = isExplored(from.context.plan, label) && SAMPLES[label](from.context.plan)
  if (!events) return undefined
  const transitions: AnyTransitionDefinition[] = []
  let snapshot = from
  const send = (unstamped: Unstamped) => {
    // An id of its own, so that the context holds the records of one event only.
    const event = { ...unstamped, ...STAMP, id: `${snapshot.context.cause}+` }
    const taken = planMachine.getTransitionData(snapshot, event)
    transitions.push(...taken)
    if (taken.length > 0) snapshot = transition(planMachine, snapshot, event)[0]
    return taken.length > 0
  }
  if (!events.every(send)) return undefined
  // A plan that goes from one phase to the next by itself keeps its slot.
  const [before, after] = [from.context.plan, snapshot.context.plan]
  if (!isAtRest(before) && before.phase !== after.phase && after.substate === 'starting') send({ type: 'ADMIT' })
  return { snapshot, transitions }
}

/** A graph in the form that @xstate/graph walks. */
function walkable<State, Event extends { type: string }>(
  start: State,
  serialize: (state: State) => string,
  events: (state: State) => Event[],
  step: (state: State, event: Event) => State,
) {
  const options = {
    serializeState: ({ context }: { context: State }) => serialize(context),
    serializeEvent: ({ type }: Event) => type,
    events: ({ context }: { context: State }) => events(context),
  }
  return [fromTransition(step, () => start), options] as const
}

/** The production chart, unfolded for one kind of plan. */
export class Graph {
  readonly variant: Variant
  readonly nodes: Node[]
  readonly edges: Edge[]
  readonly start: Node
  readonly #routes = new Map<Node, Map<Node, Path>>()

  constructor(variant: Variant) {
    this.variant = variant
    const profile = BUILTIN_PROFILES.find(({ name }) => name === variant.profile)!
    const project = variant.hasProject ? ({ name: 'local/app' } as ProjectLink) : null
    const given = { id: 'plan', actionFile: null, project, parent: null, labels: {}, profile }
    const { plan } = createPlan({ ...given, definition: definitionAfter(0) }, STAMP)

    const outcomes = (snapshot: PlanSnapshot) =>
      LABELS.flatMap((type) => [take(snapshot, type) ?? []].flat().map((outcome) => ({ type, ...outcome })))
    const adjacency = getAdjacencyMap(...walkable(snapshotOf(plan), keyOf, outcomes, (_, { snapshot }) => snapshot))

    const nodes = new Map<string, Node>()
    for (const [key, { state }] of Object.entries(adjacency)) {
      const { value, context } = state.context
      nodes.set(key, { key, place: placeOf({ path: pathOf(value) }), plan: context.plan, edges: [] })
    }
    for (const [key, { transitions }] of Object.entries(adjacency)) {
      const from = nodes.get(key)!
      from.edges = Object.values(transitions).map(({ event, state }) => {
        return { from, label: event.type, to: nodes.get(keyOf(state.context))!, transitions: event.transitions }
      })
    }
    this.nodes = [...nodes.values()]
    this.edges = this.nodes.flatMap(({ edges }) => edges)
    this.start = this.nodes[0]!
  }

  /** The shortest path to every node that can be reached, the nearest first. */
  routes(from = this.start): Map<Node, Path> {
    if (!this.#routes.has(from)) {
      const events = ({ edges }: Node) => edges.map(({ label, to }) => ({ type: label, to }))
      const paths = getShortestPaths(
        ...walkable(
          from,
          ({ key }) => key,
          events,
          (_, { to }) => to,
        ),
      )
      const routes = paths.map(({ state, steps }) => [state.context, steps.slice(1).map(({ event }) => event.type)])
      this.#routes.set(from, new Map(routes as [Node, Path][]))
    }
    return this.#routes.get(from)!
  }

  /** The shortest path that takes such an edge, then one of the next kind, and so on, and ends in `applied`. */
  through(...kinds: ((edge: Edge) => boolean)[]): Path {
    const path: Path = []
    let node = this.start
    for (const fits of [...kinds, ({ to }: Edge) => to.plan.state === 'applied']) {
      const routes = this.routes(node)
      const edge = [...routes.keys()].find(({ edges }) => edges.some(fits))?.edges.find(fits)
      if (!edge) throw new Error(`There is no way on from ${node.place}, after: ${path.join(', ')}`)
      path.push(...routes.get(edge.from)!, edge.label)
      node = edge.to
    }
    return path
  }

  /** Every path that is in no phase and state twice. Within one, it takes the shortest way to each exit. */
  simplePaths(): Path[] {
    const paths = getSimplePaths(
      ...walkable(
        this.start,
        ({ plan }) => positionOf(plan),
        exitsOf,
        (_, { to }) => to,
      ),
    )
    return paths.map(({ steps }) => steps.slice(1).flatMap(({ event }) => event.path))
  }
}

function exitsOf(entrance: Node) {
  const exits = new Map<string, { type: string; path: Path; to: Node }>()
  const inside = new Map<Node, Path>([[entrance, []]])
  for (const [node, before] of inside) {
    for (const { label, to } of node.edges) {
      const [type, path] = [`${label} to ${positionOf(to.plan)}`, [...before, label]]
      if (positionOf(to.plan) !== positionOf(entrance.plan)) exits.set(type, exits.get(type) ?? { type, path, to })
      else if (!inside.has(to)) inside.set(to, path)
    }
  }
  return [...exits.values()]
}
