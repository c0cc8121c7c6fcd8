import type { VNode } from 'preact'
import type { PlanView } from '../../../../index.ts'
import { GLYPHS } from '../../chart/glyphs.ts'

const SQUARE = 'M4.5 3h7A1.5 1.5 0 0 1 13 4.5v7a1.5 1.5 0 0 1-1.5 1.5h-7A1.5 1.5 0 0 1 3 11.5v-7A1.5 1.5 0 0 1 4.5 3'

const SHAPES: Record<string, string> = {
  ...GLYPHS,
  checkpoint: 'M8 5a3 3 0 1 0 0 6 3 3 0 0 0 0-6M8 1.5V5M8 11v3.5',
  decision: 'M8 2.2 13.8 8 8 13.8 2.2 8z',
  person: 'M8 2.5a2.6 2.6 0 1 0 0 5.2 2.6 2.6 0 0 0 0-5.2M3 13.5c.5-2.3 2.4-3.3 5-3.3s4.5 1 5 3.3',
  back: 'M5.5 3 2.5 6l3 3M2.5 6h7a3.7 3.7 0 0 1 0 7.4H6',
  search: 'M7 2.5a4.5 4.5 0 1 0 0 9 4.5 4.5 0 0 0 0-9M10.3 10.3l3.2 3.2',
  theme: 'M13.5 9.6A5.8 5.8 0 1 1 6.4 2.5a4.9 4.9 0 0 0 7.1 7.1z',
  approval: 'M8 2.5a2.6 2.6 0 1 0 0 5.2 2.6 2.6 0 0 0 0-5.2M3 13.5c.4-1.9 1.8-2.9 3.7-3.2M9.2 12l1.6 1.6 2.9-3.4',
  question: 'M2.5 3h11v8H8l-3 2.6V11H2.5z',
  signal: 'M9 1.8 3.5 9H8l-1 5.2L12.5 7H8z',
  call: 'M8 6.5a1.5 1.5 0 1 0 0 3 1.5 1.5 0 0 0 0-3',
  tool: 'M3 4.5 6.5 8 3 11.5M8.5 11.5H13',
  chevron: 'M6.2 4.5 9.7 8l-3.5 3.5',
  fold: 'M4.5 7.5 8 4l3.5 3.5M4.5 12 8 8.5l3.5 3.5',
  unfold: 'M4.5 4 8 7.5 11.5 4M4.5 8.5 8 12l3.5-3.5',
  widen: 'M9.5 2.5h4v4M13.5 2.5 9.3 6.7M6.5 13.5h-4v-4M2.5 13.5l4.2-4.2',
  narrow: 'M13.3 6.7h-4v-4M9.3 6.7l4.2-4.2M2.7 9.3h4v4M6.7 9.3l-4.2 4.2',
  list: 'M2.5 4h11M2.5 8h11M2.5 12h11',
  added: `${SQUARE}M8 5.8v4.4M5.8 8h4.4`,
  deleted: `${SQUARE}M5.8 8h4.4`,
  modified: `${SQUARE}M8 7.4a.6.6 0 1 0 0 1.2.6.6 0 0 0 0-1.2`,
  renamed: `${SQUARE}M7.2 6l2 2-2 2`,
  copy: 'M5.5 5.5h8v8h-8zM10.5 3v-.5h-8v8H3',
}

export function Icon({ name }: { name: string }): VNode {
  return (
    <svg class={`icon is-${name}`} viewBox="0 0 16 16" aria-hidden="true">
      <path d={SHAPES[name]} />
    </svg>
  )
}

export function StateBadge({
  phase,
  state,
  activity,
}: Pick<PlanView, 'phase' | 'state'> & Partial<Pick<PlanView, 'activity'>>): VNode {
  return (
    <span class={`badge is-${state}`} role="status">
      <Icon name={state} />
      {phase}/{state}
      {activity && ` · ${activity}`}
    </span>
  )
}
