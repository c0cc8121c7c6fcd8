import type { VNode } from 'preact'
import type { PlanView } from '../../../../index.ts'
import { GLYPHS } from '../../chart/glyphs.ts'

const SHAPES: Record<string, string> = {
  ...GLYPHS,
  checkpoint: 'M8 5a3 3 0 1 0 0 6 3 3 0 0 0 0-6M8 1.5V5M8 11v3.5',
  decision: 'M8 2.2 13.8 8 8 13.8 2.2 8z',
  person: 'M8 2.5a2.6 2.6 0 1 0 0 5.2 2.6 2.6 0 0 0 0-5.2M3 13.5c.5-2.3 2.4-3.3 5-3.3s4.5 1 5 3.3',
  back: 'M5.5 3 2.5 6l3 3M2.5 6h7a3.7 3.7 0 0 1 0 7.4H6',
  search: 'M7 2.5a4.5 4.5 0 1 0 0 9 4.5 4.5 0 0 0 0-9M10.3 10.3l3.2 3.2',
  theme: 'M8 2a6 6 0 1 0 0 12A6 6 0 0 0 8 2v12M8 5.5l3.5-2M8 9l5.5-3M8 12.5l5.7-3.2',
  copy: 'M5.5 5.5h8v8h-8zM10.5 3v-.5h-8v8H3',
}

export function Icon({ name }: { name: string }): VNode {
  return (
    <svg class={`icon is-${name}`} viewBox="0 0 16 16" aria-hidden="true">
      <path d={SHAPES[name]} />
    </svg>
  )
}

export function StateBadge({ phase, state }: Pick<PlanView, 'phase' | 'state'>): VNode {
  return (
    <span class={`badge is-${state}`} role="status">
      <Icon name={state} />
      {phase}/{state}
    </span>
  )
}
