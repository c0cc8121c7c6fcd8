import type { ElkNode, ElkPort } from 'elkjs'
import type { Arrow, Box } from './diagram.ts'
import { activitySlotsOf, LINE_HEIGHT, pillsOf, type Rect, widthOf } from './geometry.ts'
import { nameOf } from './outline.ts'

const OPTIONS = {
  'elk.algorithm': 'layered',
  'elk.direction': 'DOWN',
  'elk.padding': '[top=45,left=12,bottom=30,right=12]',
  'elk.spacing.nodeNode': '10',
  'elk.spacing.edgeNode': '9',
  'elk.spacing.edgeEdge': '8',
  'elk.layered.spacing.nodeNodeBetweenLayers': '11',
  'elk.layered.spacing.edgeNodeBetweenLayers': '10',
  'elk.layered.spacing.edgeEdgeBetweenLayers': '7',
  'elk.layered.cycleBreaking.strategy': 'MODEL_ORDER',
  'elk.layered.considerModelOrder.strategy': 'PREFER_NODES',
  'elk.layered.nodePlacement.strategy': 'NETWORK_SIMPLEX',
}
const FIXED_PORTS = { 'elk.portConstraints': 'FIXED_POS' }
const INLINE = { 'elk.edgeLabels.inline': 'true' }

/** The way through a phase when all goes well, which is drawn as one straight line. */
const SPINE = ['queued', 'gate', 'processing', 'complete', 'applied']
/** How far to the left or right of that line the other outcomes are. */
const SIDES: Record<string, number> = { paused: -2, constrained: -1, cancelled: 0.1, errored: 1 }

const sideOf = (id: string): number => SIDES[nameOf(id)] ?? 0
const isOnSpine = ({ from, to }: Arrow): boolean => SPINE.includes(nameOf(from)) && SPINE.includes(nameOf(to))
/** Work that has to undo goes back to `queued`, beside the spine. */
const isDetour = ({ from, to }: Arrow): boolean => nameOf(from) === 'processing' && nameOf(to) === 'queued'
const keyOf = ({ from, to }: Arrow): string => `${from} ${to}`

export function sizeOf(box: Box): Pick<Rect, 'width' | 'height'> {
  if (box.substates.length > 0) {
    return { width: Math.max(pillsOf(box).width, activitySlotsOf(box).width, 176), height: 70 }
  }
  return box.name === 'gate'
    ? { width: 140, height: 30 }
    : { width: 2 * Math.round(box.name.length * 3.2 + 21), height: 34 }
}

export function labelSizeOf({ labels }: Arrow): Pick<Rect, 'width' | 'height'> {
  return { width: Math.max(...labels.map(widthOf)), height: labels.length * LINE_HEIGHT }
}

/** The spine meets each box in the middle. Other arrows keep to their outcome's side, and those going back stay outermost. */
function portOf(box: Box, arrow: Arrow, end: 'from' | 'to'): ElkPort {
  const { width, height } = sizeOf(box)
  const side = isDetour(arrow) ? -1 : sideOf(arrow.from) + sideOf(arrow.to)
  const isReturn = nameOf(arrow.to) === 'queued'
  const isBelow = (end === 'from') !== isReturn
  const outward = isReturn ? 1 : nameOf(arrow.from) === 'gate' ? 0 : -1
  const reach = SPINE.includes(box.name) ? Math.min(28 + 20 * Math.abs(side), width / 2 - 16) : 22 * outward
  return {
    id: `${keyOf(arrow)} ${end}`,
    x: width / 2 + Math.sign(side) * reach,
    y: isBelow ? height : 0,
    layoutOptions: { 'elk.port.side': isBelow ? 'SOUTH' : 'NORTH' },
  }
}

/** One phase, as the layout library takes it. */
export function graphOf(boxes: Box[], arrows: Arrow[]): ElkNode {
  const children = boxes.map((box) => {
    const ports = (['from', 'to'] as const).flatMap((end) =>
      arrows.filter((arrow) => arrow[end] === box.id).map((arrow) => portOf(box, arrow, end)),
    )
    return { id: box.id, ...sizeOf(box), ports, layoutOptions: FIXED_PORTS }
  })
  const edges = arrows.map((arrow) => ({
    id: keyOf(arrow),
    sources: [`${keyOf(arrow)} from`],
    targets: [`${keyOf(arrow)} to`],
    labels: [{ text: arrow.labels.join(), ...labelSizeOf(arrow), layoutOptions: INLINE }],
    layoutOptions: { 'elk.layered.priority.straightness': isOnSpine(arrow) && !isDetour(arrow) ? '100' : '0' },
  }))
  return { id: 'phase', layoutOptions: OPTIONS, children: children.filter(({ ports }) => ports.length > 0), edges }
}
