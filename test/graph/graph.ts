import assert from 'node:assert/strict'
import { getSimplePaths } from '@xstate/graph'
import {
  type AnyStateNode,
  type AnyTransitionDefinition,
  createActor,
  fromTransition,
  type InspectionEvent,
} from 'xstate'
import type { ParentLink } from '../../machines/model/family.ts'
import { isAtRest, type Plan, type ProjectLink, positionOf } from '../../machines/model/plan.ts'
import { planMachine } from '../../machines/plan/chart.ts'
import { createPlan } from '../../machines/plan/create.ts'
import type { Unstamped } from '../../machines/plan/events.ts'
import { type PlanSnapshot, snapshotOf, storedPlanLogic } from '../../machines/plan/snapshot.ts'
import { classOf, definitionAfter, isExplored, LABELS, type Label, prelude, SAMPLES, type Variant } from './samples.ts'

export type Path = Label[]

export interface Node {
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
  /** The chart's own transitions that the sample's events took, and those of the events that it raised. */
  transitions: AnyTransitionDefinition[]
}

export const STAMP = { at: '2030-01-01T00:00:00.000Z', id: 'id' }

/** For one kind of plan. A fault in the chart can make the graph endless, and must fail a test, not hang it. */
const MAX_NODES = 5000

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

/** Gives the node of a plan's class, and makes it if the plan is the first of that. */
function nodeOf(nodes: Map<string, Node>, { value, context: { plan } }: PlanSnapshot, variant: Variant) {
  const place = placeOf({ path: pathOf(value) })
  const key = JSON.stringify([place, plan.phase, plan.state, plan.substate, classOf(plan, variant)])
  if (!nodes.has(key)) {
    assert.deepEqual(snapshotOf(plan).value, value, 'A stored plan comes back in the state that it was in')
    assert.ok(nodes.size < MAX_NODES, `The graph does not end. Bound it in \`isExplored\`. The latest node is ${key}`)
    nodes.set(key, { place, plan, edges: [] })
  }
  return nodes.get(key)!
}

/** Runs a sample through the chart. Gives undefined if the chart does not take it. */
function take(from: PlanSnapshot, label: Label, variant: Variant) {
  const before = from.context.plan
  const events = isExplored(before, label, variant) && SAMPLES[label](before, variant)
  if (!events || !from.can({ ...events[0]!, ...STAMP })) return undefined
  const transitions: AnyTransitionDefinition[] = []
  const inspect = (event: InspectionEvent) =>
    event.type === '@xstate.microstep' && transitions.push(...event._transitions)
  const actor = createActor(storedPlanLogic, { input: before, inspect }).start()
  const now = () => actor.getSnapshot() as PlanSnapshot
  const send = (unstamped: Unstamped) => {
    const count = transitions.length
    // An id of its own, so that the context holds the records of one event only.
    actor.send({ at: STAMP.at, id: `${STAMP.id}${count}`, ...unstamped })
    assert.ifError(now().error)
    return transitions.length > count
  }
  if (!events.every(send)) return undefined
  const after = now().context.plan
  // A plan that goes on by itself, to the next phase or from its undos, keeps its slot.
  const goesOn = before.substate === 'undoing' || (!isAtRest(before) && before.phase !== after.phase)
  if (goesOn && after.substate === 'starting') send({ type: 'ADMIT' })
  if (after.running && (!before.running || before.nextStep < after.nextStep))
    assert.ok(prelude(after, variant).every(send))
  // The owner puts the sandbox in order before it lets go.
  if (isAtRest(after) && !after.activity && after.writing) send({ type: 'SANDBOX', writing: false })
  return { snapshot: now(), transitions }
}

/** The production chart, unfolded for one kind of plan. */
class Graph {
  readonly variant: Variant
  readonly nodes: Node[]
  readonly edges: Edge[]
  readonly start: Node

  constructor(variant: Variant) {
    this.variant = variant
    const asks = (isAsked: boolean) => (isAsked ? 'ask' : 'auto')
    const name = variant.profile
    const profile = {
      name,
      execute: asks(name === 'manual'),
      step: asks(name === 'review'),
      apply: asks(name !== 'auto'),
    } as const
    const project = variant.hasProject ? ({ name: 'local/app' } as ProjectLink) : null
    const parent = variant.isChild ? ({ planId: 'parent' } as ParentLink) : null
    const given = { id: 'plan', actionFile: null, project, parent, labels: {}, profile }
    const { plan } = createPlan({ ...given, definition: definitionAfter(0) }, STAMP)

    const nodes = new Map<string, Node>()
    nodeOf(nodes, snapshotOf(plan), variant)
    // The loop also visits the nodes that it adds.
    for (const from of nodes.values()) {
      const snapshot = snapshotOf(from.plan)
      for (const label of LABELS) {
        const taken = take(snapshot, label, variant)
        if (taken)
          from.edges.push({ from, label, to: nodeOf(nodes, taken.snapshot, variant), transitions: taken.transitions })
      }
    }
    this.nodes = [...nodes.values()]
    this.edges = this.nodes.flatMap(({ edges }) => edges)
    this.start = this.nodes[0]!
  }

  /** The shortest path to every node that can be reached, the nearest first. It searches only as far as it is read. */
  *routes(from = this.start): Generator<[Node, Path]> {
    const found = new Map<Node, Path>([[from, []]])
    for (const [node, path] of found) {
      yield [node, path]
      for (const { label, to } of node.edges) if (!found.has(to)) found.set(to, [...path, label])
    }
  }

  /** The shortest path that ends with such an edge. */
  nearest(from: Node, fits: (edge: Edge) => boolean) {
    for (const [{ edges }, path] of this.routes(from)) {
      const edge = edges.find(fits)
      if (edge) return { path: [...path, edge.label], to: edge.to }
    }
    return undefined
  }

  /** The shortest path that takes such an edge, then one of the next kind, and so on, and ends in `applied`. */
  through(...kinds: ((edge: Edge) => boolean)[]): Path {
    const path: Path = []
    let node = this.start
    for (const fits of [...kinds, ({ to }: Edge) => to.plan.state === 'applied']) {
      const leg = this.nearest(node, fits)
      if (!leg) throw new Error(`There is no way on from ${node.place}, after: ${path.join(', ')}`)
      path.push(...leg.path)
      node = leg.to
    }
    return path
  }

  /** Every path that is in no phase and state twice. Within one, it takes the shortest way to each exit. */
  simplePaths(): Path[] {
    const logic = fromTransition(
      (_: Node, { to }: Exit) => to,
      () => this.start,
    )
    const paths = getSimplePaths(logic, {
      serializeState: ({ context }) => positionOf(context.plan),
      serializeEvent: ({ type }) => type,
      events: ({ context }) => exitsOf(context),
    })
    return paths.map(({ steps }) => steps.slice(1).flatMap(({ event }) => event.path))
  }
}

export type { Graph }

const graphs = new Map<Variant, Graph>()

/** Builds each graph once in a process. */
export function graphOf(variant: Variant) {
  if (!graphs.has(variant)) graphs.set(variant, new Graph(variant))
  return graphs.get(variant)!
}

interface Exit {
  type: string
  path: Path
  to: Node
}

function exitsOf(entrance: Node) {
  const exits = new Map<string, Exit>()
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
