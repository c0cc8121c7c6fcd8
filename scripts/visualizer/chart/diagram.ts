import { PHASES } from '../../../machines/index.ts'
import { nameOf, type Outline, phaseOf, type Transition } from './outline.ts'
import { boxOf } from './trace.ts'

export interface Box {
  id: string
  name: string
  final: boolean
  /** Each with the event that leads to it from the one before, if there is just that. */
  substates: { name: string; event?: string }[]
  /** Those of its first substate, below which they are drawn. The others' have the names of their substates. */
  activities: string[]
}

export interface Arrow {
  from: string
  to: string
  /** All that it stands for. */
  events: string[]
  /** Those that are written on it. */
  labels: string[]
}

/** An event that would take too many arrows to draw. */
export interface Note {
  event: string
  /** Where it leads, in a word or two. Null if it leaves the state as it is. */
  to: string | null
  from: string[]
}

/** What is drawn, before it is given a place. */
export interface Diagram {
  boxes: Box[]
  arrows: Arrow[]
  notes: Note[]
}

/** An event that this many of one phase's states take is said once, in the legend. */
const CROWD = 4

const unique = <Item>(items: Item[]): Item[] => [...new Set(items)]
const rankOf = (id: string): number => PHASES.indexOf(phaseOf(id))

function boxesOf({ states, transitions }: Outline): Box[] {
  return unique(states.map(({ id }) => boxOf(id))).map((id) => {
    const leaves = states.filter((leaf) => boxOf(leaf.id) === id)
    const inner = leaves.filter((leaf) => leaf.id.startsWith(`${id}/`))
    const substates = inner.map((leaf, index) => ({
      name: leaf.id.slice(id.length + 1),
      // Undoing is a detour, so no arrow says that it comes next.
      event:
        nameOf(id) === 'queued' && !leaf.id.endsWith('/undoing')
          ? transitions.findLast(({ from, to }) => from === inner[index - 1]?.id && to === leaf.id)?.event
          : undefined,
    }))
    return {
      id,
      name: nameOf(id),
      final: leaves.some(({ final }) => final),
      substates,
      activities: inner[0]?.activities ?? [],
    }
  })
}

function belongsInLegend(taken: Transition[]): boolean {
  const sources = unique(taken.map(({ from }) => from))
  const isCrowd = PHASES.some((phase) => sources.filter((from) => phaseOf(from) === phase).length >= CROWD)
  return isCrowd || taken.some(({ from, to }) => rankOf(to) < rankOf(from))
}

function noteOf(event: string, taken: Transition[]): Note {
  const moving = taken.filter(({ from, to }) => boxOf(from) !== boxOf(to))
  const targets = unique(moving.map(({ to }) => boxOf(to)))
  const isMostlyStill = moving.length * 2 < taken.length
  const to = isMostlyStill ? null : unique(targets.length > 1 ? targets.map(nameOf) : targets).join(', ')
  return { event, to, from: unique(taken.map(({ from }) => boxOf(from))) }
}

/** Of an arrow's events, those that its twins in the other phases have too say best what it is for. */
function labelsOf(arrow: Omit<Arrow, 'labels'>, all: Omit<Arrow, 'labels'>[], noted: Set<string>): string[] {
  if (nameOf(arrow.from) === 'gate') return [nameOf(arrow.to) === 'processing' ? 'all pass' : 'refused']
  const twins = all.filter(({ from, to }) => nameOf(from) === nameOf(arrow.from) && nameOf(to) === nameOf(arrow.to))
  const shared = arrow.events.filter((event) => twins.every(({ events }) => events.includes(event)))
  const choices = [shared.filter((event) => !noted.has(event)), shared]
  return choices.find((events) => events.length > 0) ?? arrow.events
}

export function diagramOf(outline: Outline): Diagram {
  const { transitions } = outline
  const boxes = boxesOf(outline)
  const notes = unique(transitions.map(({ event }) => event)).flatMap((event) => {
    const taken = transitions.filter((transition) => transition.event === event)
    return belongsInLegend(taken) ? [noteOf(event, taken)] : []
  })
  const noted = new Set(notes.map(({ event }) => event))

  const bare = boxes.flatMap((source) =>
    boxes.flatMap((target) => {
      const [from, to] = [source.id, target.id]
      const between = transitions.filter((each) => from !== to && boxOf(each.from) === from && boxOf(each.to) === to)
      const events = unique(between.map(({ event }) => event))
      // Every way that work can stop is drawn, even if the legend has it too.
      const isStop = source.name === 'processing' && rankOf(from) === rankOf(to) && target.substates.length === 0
      const isDrawn = events.some((event) => !noted.has(event) || (isStop && !target.final))
      return isDrawn ? [{ from, to, events }] : []
    }),
  )
  return { boxes, arrows: bare.map((arrow) => ({ ...arrow, labels: labelsOf(arrow, bare, noted) })), notes }
}
