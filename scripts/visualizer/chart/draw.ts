import {
  activitySlotsOf,
  captionOf,
  type Layout,
  LINE_HEIGHT,
  PADDING,
  pathThrough,
  pillsOf,
  type Rect,
  widthOf,
} from './geometry.ts'
import { GLYPHS } from './glyphs.ts'
import type { Trace } from './trace.ts'

type Attributes = Record<string, unknown>

/** Makes one element: a virtual node for the page, or markup for a file. */
export type Pen<Node> = (tag: string, attributes: Attributes, ...children: (Node | string)[]) => Node

/** What is shown on top of the bare chart. */
export interface Overlay {
  trace?: Trace
  substate?: string | null
  activity?: string | null
  /** The events that stand out. Without it, none recedes. */
  legal?: string[]
  /** How many plans each box holds. */
  counts?: Map<string, number>
  /** Further attributes for a gate, a count or an event that is legal, which make it a button. */
  gate?: (id: string) => Attributes
  count?: (id: string) => Attributes
  event?: (type: string, to?: string) => Attributes
}

const classes = (...names: (string | false | undefined)[]): string => names.filter(Boolean).join(' ')
const frame = ({ x, y, width, height }: Rect, rx: number): Attributes => ({ x, y, width, height, rx })

/** The page and the exported file are both drawn by this, so they cannot differ. */
export function drawChart<Node>(h: Pen<Node>, layout: Layout, overlay: Overlay = {}): Node[] {
  const { trace, legal, counts } = overlay
  const here = trace?.path.at(-1)
  const visited = new Set(trace?.path)

  function standing(isLegal: boolean): string | undefined {
    return legal && (isLegal ? 'legal' : 'idle')
  }

  function eventLabel(text: string, rect: Rect, event: string | undefined, to?: string): Node {
    const attributes = {
      class: classes('event', standing(event !== undefined)),
      ...(event && overlay.event?.(event, to)),
    }
    const centre = { x: rect.x + rect.width / 2, y: rect.y + rect.height / 2 }
    return h('g', attributes, h('rect', frame(rect, 4)), h('text', centre, text))
  }

  function phase(rect: Layout['phases'][number], index: number): Node {
    return h(
      'g',
      { class: classes('phase', here?.startsWith(rect.name) && 'current') },
      h('rect', frame(rect, 12)),
      h('text', { x: rect.x + 14, y: rect.y + 21 }, `${index + 1}  ${rect.name.toUpperCase()}`),
    )
  }

  function line({ from, to, events, points }: Layout['arrows'][number]): Node {
    const isLegal = from === here && events.some((event) => legal?.includes(event))
    const kind = trace?.hops.has(`${from} ${to}`) ? 'taken' : isLegal ? 'open' : 'plain'
    const attributes = { class: `arrow ${kind}`, d: pathThrough(points), 'marker-end': `url(#tip-${kind})` }
    return h('path', attributes, h('title', {}, `${from} → ${to}: ${events.join(', ')}`))
  }

  function labels({ from, to, events, labels: texts, label }: Layout['arrows'][number]): Node[] {
    return texts.map((text, index) => {
      const event = events.includes(text) ? text : events[0]
      const isLegal = from === here && event !== undefined && legal?.includes(event)
      const rect = { ...label, y: label.y + index * LINE_HEIGHT, height: LINE_HEIGHT }
      return eventLabel(text, rect, isLegal ? event : undefined, to)
    })
  }

  function pills(box: Layout['boxes'][number]): Node[] {
    const { lefts } = pillsOf(box)
    const [y, middle] = [box.y + 28, box.y + 37]
    return box.substates.flatMap(({ name, event }, index) => {
      const rect = { x: box.x + (lefts[index] ?? 0), y, width: widthOf(name), height: 18 }
      const pill = h(
        'g',
        { class: classes('pill', box.id === here && name === overlay.substate && 'current') },
        h('rect', frame(rect, 5)),
        h('text', { x: rect.x + rect.width / 2, y: middle }, name),
      )
      if (!event) return [pill]
      const label = { x: rect.x - widthOf(event) - 11, y: y + 1.5, width: widthOf(event), height: LINE_HEIGHT }
      const d = `M${label.x - 5} ${middle}H${rect.x}`
      return [
        h('path', { class: 'arrow plain', d, 'marker-end': 'url(#tip-plain)' }),
        eventLabel(event, label, box.id === here && legal?.includes(event) ? event : undefined),
        pill,
      ]
    })
  }

  function activities(box: Layout['boxes'][number]): Node[] {
    if (box.activities.length === 0) return []
    const [y, height] = [box.y + 49, 16]
    const names = activitySlotsOf(box).slots.map(({ x, width }, index) => {
      const name = box.activities[index] as string
      const rect = { x: box.x + x, y, width, height }
      return h(
        'g',
        { class: classes('activity', box.id === here && name === overlay.activity && 'current') },
        h('rect', frame(rect, 5)),
        h('text', { x: rect.x + width / 2, y: y + height / 2 }, name),
      )
    })
    return [h('path', { class: 'branch', d: `M${box.x + PADDING + 4} ${y - 2}v${height / 2 + 2}h5` }), ...names]
  }

  function verdict(box: Layout['boxes'][number]): Node {
    const checks = Object.entries(trace?.verdicts ?? {}).find(([name]) => box.id.startsWith(name))?.[1]
    const refused = checks?.filter(({ passed }) => !passed).length
    const text = checks ? (refused ? `${refused} refused` : `${checks.length} passed`) : `${layout.guardCount} guards`
    const place = { x: box.x + box.width - PADDING - 2, y: box.y + box.height / 2 }
    return h(
      'text',
      { class: classes('verdict', checks && (refused ? 'refused' : 'passed')), ...place },
      overlay.gate ? `${text} ›` : text,
    )
  }

  function tally(box: Layout['boxes'][number], count: number): Node {
    const text = count.toLocaleString('en')
    const width = Math.max(18, widthOf(text))
    // It keeps clear of the arrows, which meet an outcome at its top.
    const [inset, drop] = box.substates.length > 0 ? [7, 6] : [-5, box.name === 'gate' ? -10 : box.height - 7]
    const rect = { x: box.x + box.width - width - inset, y: box.y + drop, width, height: 17 }
    const centre = { x: rect.x + width / 2, y: rect.y + 8.5 }
    return h('g', { class: 'tally', ...overlay.count?.(box.id) }, h('rect', frame(rect, 8.5)), h('text', centre, text))
  }

  function state(box: Layout['boxes'][number]): Node {
    const { id, name, x, y } = box
    const middle = y + (box.substates.length > 0 ? 15 : box.height / 2)
    const count = counts?.get(id)
    const standing = id === here ? 'current' : visited.has(id) ? 'visited' : trace && 'unvisited'
    const attributes = {
      class: classes('state', `is-${name}`, standing, box.final && 'final'),
      'data-state': id,
      'aria-current': id === here ? 'true' : undefined,
      ...(name === 'gate' && overlay.gate?.(id)),
    }
    const halo = { x: x - 3, y: y - 3, width: box.width + 6, height: box.height + 6 }
    const radius = box.final || name === 'gate' ? box.height / 2 : 8
    return h(
      'g',
      attributes,
      ...(id === here ? [h('rect', { class: 'halo', ...frame(halo, radius + 3) })] : []),
      h('rect', { class: 'body', ...frame(box, radius) }),
      h('path', { class: 'glyph', d: GLYPHS[name], transform: `translate(${x + PADDING} ${middle - 7}) scale(.875)` }),
      h('text', { class: 'name', x: x + PADDING + 18, y: middle }, name),
      ...(name === 'gate' ? [verdict(box)] : [...pills(box), ...activities(box)]),
      ...(count ? [tally(box, count)] : []),
    )
  }

  function note(rect: Layout['notes'][number]): Node {
    const { event, from, x, y } = rect
    const middle = y + rect.height / 2
    const isLegal = legal?.includes(event) === true
    return h(
      'g',
      { class: classes('note', standing(isLegal)), ...(isLegal && overlay.event?.(event)) },
      h('title', {}, `${event} is taken in ${from.join(', ')}`),
      h('rect', frame(rect, 7)),
      h('text', { class: 'name', x: x + 9, y: middle }, event),
      h('text', { x: x + 9 + widthOf(event) - 2, y: middle }, captionOf(rect)),
    )
  }

  const legendTop = layout.notes[0]?.y ?? 0
  const tips = ['plain', 'open', 'taken'].map((kind) => {
    const size = { markerWidth: 7, markerHeight: 8, refX: 6.5, refY: 4, markerUnits: 'userSpaceOnUse' }
    return h('marker', { id: `tip-${kind}`, orient: 'auto', ...size }, h('path', { d: 'M0 .5 7 4 0 7.5z' }))
  })
  return [
    h('defs', {}, ...tips),
    ...layout.phases.map(phase),
    ...layout.arrows.map(line),
    ...layout.boxes.map(state),
    ...layout.arrows.flatMap(labels),
    h('text', { class: 'legend', x: 2, y: legendTop + 15 }, 'From many'),
    h('text', { class: 'legend', x: 2, y: legendTop + 29 }, 'states'),
    ...layout.notes.map(note),
  ]
}

export function viewBoxOf({ width, height }: Layout, margin: number): string {
  return `${-margin} ${-margin} ${width + 2 * margin} ${height + 2 * margin}`
}
