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
  theme: 'M13.5 9.6A5.8 5.8 0 1 1 6.4 2.5a4.9 4.9 0 0 0 7.1 7.1z',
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
