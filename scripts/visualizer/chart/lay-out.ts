// Only the build runs this file, so that neither the page nor the package carries the layout library.
import elk, { type ElkNode } from 'elkjs'
import { PHASES, type Phase } from '../../../machines/index.ts'
import { type Arrow, type Box, type Diagram, diagramOf } from './diagram.ts'
import { graphOf, labelSizeOf, sizeOf } from './elk-graph.ts'
import { captionOf, type Layout, type Point, type Rect, widthOf } from './geometry.ts'
import { outline, phaseOf } from './outline.ts'

const GUTTER = 18
const LEGEND_HEIGHT = 21
const LEGEND_TITLE_WIDTH = 68

interface Solved {
  name: Phase
  boxes: Box[]
  arrows: Arrow[]
  graph: ElkNode
}

async function solve(name: Phase, diagram: Diagram): Promise<Solved> {
  const boxes = diagram.boxes.filter(({ id }) => phaseOf(id) === name)
  const arrows = diagram.arrows.filter(({ from, to }) => phaseOf(from) === name && phaseOf(to) === name)
  return { name, boxes, arrows, graph: await new elk.default().layout(graphOf(boxes, arrows)) }
}

/** Where a graph's rows of boxes begin and end, from its top to its bottom. */
function levelsOf({ children = [], height = 0 }: ElkNode): number[] {
  const edges = children.flatMap(({ y = 0, height = 0 }) => [y, y + height])
  return [...new Set([0, ...edges, height])].sort((a, b) => a - b)
}

/** Stretches the gaps between one phase's rows, so that they line up with those of the tallest. */
function stretcher(own: number[], wanted: number[]): (y: number) => number {
  return (y) => {
    const index = own.findLastIndex((level) => level <= y)
    const [[top = y, bottom = y + 1], [newTop = y, newBottom = y + 1]] = [own.slice(index), wanted.slice(index)]
    return newTop + ((y - top) * (newBottom - newTop)) / (bottom - top)
  }
}

function addPhase(layout: Layout, { name, boxes, arrows, graph }: Solved, levels: number[]): void {
  const left = layout.width + (layout.phases.length > 0 ? GUTTER : 0)
  const phase = { name, x: left, y: 0, width: Math.round(graph.width ?? 0), height: layout.height }
  layout.phases.push(phase)
  layout.width = left + phase.width

  const stretch = stretcher(levelsOf(graph), levels)
  const move = ({ x, y }: Point): Point => ({ x: Math.round(x + left), y: Math.round(stretch(y)) })
  function place({ x = 0, y = 0, width = 0, height = 0 }: Partial<Rect>): Rect {
    return { x: Math.round(x + left), y: Math.round(stretch(y + height / 2) - height / 2), width, height }
  }

  for (const box of boxes) {
    // A state that only the legend's events lead to sits in the corner.
    const corner = { ...sizeOf(box), x: phase.width - sizeOf(box).width - 10, y: 9, height: 24 }
    layout.boxes.push({ ...box, ...place(graph.children?.find(({ id }) => id === box.id) ?? corner) })
  }
  for (const [index, arrow] of arrows.entries()) {
    const { sections = [], labels = [] } = graph.edges?.[index] ?? {}
    const points = sections.flatMap((part) => [part.startPoint, ...(part.bendPoints ?? []), part.endPoint])
    layout.arrows.push({ ...arrow, points: points.map(move), label: place(labels[0] ?? {}) })
  }
}

/** An arrow to the next phase runs along the foot of its own, and climbs the gutter between the two. */
function addBridge(layout: Layout, arrow: Arrow): void {
  const rectOf = (id: string): Rect => layout.boxes.find((box) => box.id === id) as Rect
  const [from, to] = [rectOf(arrow.from), rectOf(arrow.to)]
  const gutter = (layout.phases.find(({ name }) => name === phaseOf(arrow.to)) as Rect).x - GUTTER / 2
  const [x, foot, y] = [from.x + from.width / 2, layout.height - 15, to.y + to.height / 2]
  const size = labelSizeOf(arrow)
  const label = { x: Math.round((x + gutter - size.width) / 2), y: foot - size.height / 2, ...size }
  const points = [
    { x, y: from.y + from.height },
    { x, y: foot },
    { x: gutter, y: foot },
    { x: gutter, y },
    { x: to.x, y },
  ]
  layout.arrows.push({ ...arrow, points, label })
}

/** Each note is one line, and they fill as many rows as they need. */
function addLegend(layout: Layout, { notes }: Diagram): void {
  let [x, y] = [LEGEND_TITLE_WIDTH, layout.height + 10]
  for (const note of notes) {
    const width = widthOf(note.event) + widthOf(captionOf(note)) + 8
    if (x + width > layout.width) [x, y] = [LEGEND_TITLE_WIDTH, y + LEGEND_HEIGHT + 5]
    layout.notes.push({ ...note, x, y, width, height: LEGEND_HEIGHT })
    x += width + 5
  }
  layout.height = y + LEGEND_HEIGHT
}

export async function layOut(): Promise<Layout> {
  const chart = outline()
  const diagram = diagramOf(chart)
  const phases = await Promise.all(PHASES.map((name) => solve(name, diagram)))
  const height = Math.max(...phases.map(({ graph }) => graph.height ?? 0))
  const levels = levelsOf((phases.find(({ graph }) => graph.height === height) as Solved).graph)

  const layout: Layout = {
    width: 0,
    height,
    guardCount: chart.guards.length,
    phases: [],
    boxes: [],
    arrows: [],
    notes: [],
  }
  for (const phase of phases) addPhase(layout, phase, levels)
  for (const arrow of diagram.arrows) if (phaseOf(arrow.from) !== phaseOf(arrow.to)) addBridge(layout, arrow)
  addLegend(layout, diagram)
  return layout
}
