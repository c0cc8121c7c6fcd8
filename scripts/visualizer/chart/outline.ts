import type { AnyStateNode } from 'xstate'
import { GUARD_NAMES, type GuardName, type Phase, planMachine } from '../../../machines/index.ts'

/** A state or substate, such as `execute/queued/checking` or `apply/applied`. */
export interface Leaf {
  id: string
  final: boolean
  /** The activities that it starts, in their order. A plan shows the one that is running as its `activity`. */
  activities: string[]
}

export interface Transition {
  from: string
  event: string
  to: string
}

/** The production chart as plain data. Bookkeeping events, which any state takes and none is left by, are not in it. */
export interface Outline {
  initial: string
  states: Leaf[]
  transitions: Transition[]
  guards: GuardName[]
}

export function phaseOf(id: string): Phase {
  return id.split('/')[0] as Phase
}

export function nameOf(id: string): string {
  return id.split('/')[1] as string
}

/** Phase, state and substate. */
const DEPTH = 3

function leavesOf(node: AnyStateNode): AnyStateNode[] {
  const children = Object.values(node.states)
  return children.length > 0 && node.path.length < DEPTH ? children.flatMap(leavesOf) : [node]
}

function idOnEntering(node: AnyStateNode): string {
  const [initial] = node.type === 'compound' ? node.initial.target : []
  return initial ? idOnEntering(initial) : node.path.slice(0, DEPTH).join('/')
}

function transitionsOf(node: AnyStateNode): Transition[] {
  const taken = [node, ...Object.values(node.states)].flatMap(({ transitions }) => [...transitions.values()].flat())
  return [...new Set(taken.map(({ eventType }) => eventType))].flatMap((event) => {
    const candidates = taken.filter(({ eventType }) => eventType === event)
    const targets = new Set(candidates.map(({ target }) => idOnEntering(target?.[0] ?? node)))
    return [...targets].map((to) => ({ from: idOnEntering(node), event, to }))
  })
}

/** Each is a finer state below the node, or else is started as the node itself is entered. */
function activitiesOf({ states, entry }: AnyStateNode): string[] {
  const started = entry.flatMap((action) =>
    typeof action === 'object' && action.type === 'start' ? [action.params as string] : [],
  )
  return [...started, ...Object.keys(states).filter((name) => name !== 'idle')]
}

export function outline(): Outline {
  const leaves = leavesOf(planMachine.root)
  return {
    initial: idOnEntering(planMachine.root),
    states: leaves.map((node) => ({
      id: idOnEntering(node),
      final: node.type === 'final',
      activities: activitiesOf(node),
    })),
    transitions: leaves.flatMap(transitionsOf),
    guards: GUARD_NAMES,
  }
}
