import { useStore } from '@nanostores/preact'
import type { VNode } from 'preact'
import { PHASES, type Phase } from '../../../../machines/index.ts'
import { nameOf, phaseOf } from '../../chart/outline.ts'
import { $chart } from '../state/preferences.ts'
import { Chart, type ChartProps } from './chart.tsx'
import { Icon } from './icon.tsx'

/** What the folded chart says of a phase: where the plan is or last was in it, or how many plans are in each state. */
function Places({ phase, trace, substate, activity, counts, onCount }: ChartProps & { phase: Phase }): VNode | null {
  if (counts) {
    const own = [...counts].filter(([box]) => phaseOf(box) === phase).sort(([a], [b]) => a.localeCompare(b))
    return (
      <>
        {own.map(([box, count]) => (
          <button
            type="button"
            key={box}
            class={`badge is-${nameOf(box)}`}
            aria-label={`List the plans in ${box}`}
            onClick={() => onCount?.(box)}
          >
            <Icon name={nameOf(box)} /> {count.toLocaleString('en')} {nameOf(box)}
          </button>
        ))}
      </>
    )
  }
  const here = trace?.path.at(-1) ?? ''
  if (phaseOf(here) !== phase)
    return PHASES.indexOf(phase) < PHASES.indexOf(phaseOf(here)) ? <Icon name="complete" /> : null
  const finer = [...new Set([substate === 'working' || substate === 'waiting' ? null : substate, activity])]
  return (
    <span class={`badge solid is-${nameOf(here)}`} data-state={here} aria-current="true">
      <Icon name={nameOf(here)} /> {[nameOf(here), ...finer].filter(Boolean).join(' · ')}
    </span>
  )
}

/** The chart, or the strip that it folds to. */
export function Stage(props: ChartProps): VNode {
  const isOpen = useStore($chart) === 'open'
  const here = props.trace?.path.at(-1)
  return (
    <section class={isOpen ? 'stage' : 'stage folded'} aria-label="Chart">
      {isOpen ? (
        <Chart {...props} />
      ) : (
        <ol class="strip">
          {PHASES.map((phase) => (
            <li key={phase} class={here?.startsWith(phase) ? 'current' : undefined}>
              <h3>{phase}</h3>
              <Places phase={phase} {...props} />
            </li>
          ))}
        </ol>
      )}
      <button
        type="button"
        class="quiet square fold"
        title={isOpen ? 'Fold the chart' : 'Show the chart'}
        aria-expanded={isOpen}
        onClick={() => $chart.set(isOpen ? 'folded' : 'open')}
      >
        <Icon name={isOpen ? 'fold' : 'unfold'} />
      </button>
    </section>
  )
}
