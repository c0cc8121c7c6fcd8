import type { Phase } from '../../../machines/index.ts'
import type { Arrow, Box, Note } from './diagram.ts'

export interface Point {
  x: number
  y: number
}

export interface Rect extends Point {
  width: number
  height: number
}

/** The diagram with a place for everything. It is worked out when the package is built. */
export interface Layout {
  width: number
  height: number
  guardCount: number
  phases: (Rect & { name: Phase })[]
  boxes: (Box & Rect)[]
  arrows: (Arrow & { points: Point[]; label: Rect })[]
  notes: (Note & Rect)[]
}

export const LINE_HEIGHT = 15
export const PADDING = 8

/** Events and substates are set in a fixed-width face, so their size is known without a browser. */
export function widthOf(text: string): number {
  return Math.ceil(text.length * 6.4) + 10
}

export function captionOf({ to }: Note): string {
  return to === null ? 'in place' : `→ ${to}`
}

/** How far each of a box's substates is from its left side, and the width that they need. */
export function pillsOf({ substates }: Box): { lefts: number[]; width: number } {
  let right = PADDING - 4
  const lefts = substates.map(({ name, event }) => {
    const left = right + (event ? widthOf(event) + 16 : 4)
    right = left + widthOf(name)
    return left
  })
  return { lefts, width: right + PADDING }
}

/** The same for its activities, which are set closer, and leave room for the line that joins them to their substate. */
export function activitySlotsOf({ activities }: Box): { slots: Pick<Rect, 'x' | 'width'>[]; width: number } {
  let right = PADDING + 9
  const slots = activities.map((name) => {
    const slot = { x: right, width: widthOf(name) - 2 }
    right += slot.width
    return slot
  })
  return { slots, width: right + PADDING / 2 }
}

/** An SVG path through the points, with its corners rounded. */
export function pathThrough(points: Point[]): string {
  const steps = points.map((point, index) => {
    const [before, after] = [points[index - 1], points[index + 1]]
    if (!before || !after) return `${before ? 'L' : 'M'}${point.x} ${point.y}`
    const distance = (other: Point): number => Math.abs(other.x - point.x) + Math.abs(other.y - point.y)
    const radius = Math.min(7, distance(before) / 2, distance(after) / 2)
    const towards = ({ x, y }: Point): string =>
      `${point.x + Math.sign(x - point.x) * radius} ${point.y + Math.sign(y - point.y) * radius}`
    return `L${towards(before)}Q${point.x} ${point.y} ${towards(after)}`
  })
  return steps.join('')
}
