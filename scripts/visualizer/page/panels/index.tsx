import type { VNode } from 'preact'
import { useLayoutEffect, useState } from 'preact/hooks'
import type { Detail } from '../../protocol.ts'
import { Icon } from '../parts/icon.tsx'
import type { Moment } from '../state/moments.ts'
import { ChangesPanel } from './changes.tsx'
import { DecisionsPanel } from './decisions.tsx'
import { ErrorsPanel } from './errors.tsx'
import { LogsPanel } from './logs.tsx'
import { StepsPanel } from './steps.tsx'
import { UsagePanel } from './usage.tsx'

const PANELS = {
  Changes: ChangesPanel,
  Steps: StepsPanel,
  Errors: ErrorsPanel,
  Logs: LogsPanel,
  Decisions: DecisionsPanel,
  Usage: UsagePanel,
}
type Name = keyof typeof PANELS
const NAMES = Object.keys(PANELS) as Name[]

function fittingFor({ view, events }: Detail): Name {
  if (view.state === 'processing') return 'Logs'
  const hasStarted =
    view.lastCompletedStep + 1 === view.totalSteps || events.some(({ type }) => type === 'step.started')
  return hasStarted && view.project ? 'Changes' : 'Steps'
}

export function Panels({ detail, moment }: { detail: Detail; moment?: Moment }): VNode {
  const { view, errors } = detail
  /** Until a person chooses, the panel is the one that matters most at the time. */
  const [chosen, setChosen] = useState<Name | null>(null)
  const [isWide, setWide] = useState(false)
  // A conflict is told above the chart, and is mended in the files.
  const hasFailed = view.errorMessage !== null && view.errorDetails?.errorCategory !== 'merge_conflict'
  useLayoutEffect(() => {
    if (hasFailed || moment) setChosen(null)
  }, [hasFailed, moment?.id])
  const open = chosen ?? (moment ? 'Changes' : hasFailed ? 'Errors' : fittingFor(detail))
  const Panel = PANELS[open]

  function onKeyDown({ key }: KeyboardEvent): void {
    const step = { ArrowLeft: -1, ArrowRight: 1 }[key]
    const next = step && NAMES.at((NAMES.indexOf(open) + step) % NAMES.length)
    if (!next) return
    setChosen(next)
    document.getElementById(`tab-${next}`)?.focus()
  }

  return (
    <section class={isWide ? 'pane panels wide' : 'pane panels'}>
      <header>
        <div role="tablist" onKeyDown={onKeyDown}>
          {NAMES.map((name) => (
            <button
              type="button"
              role="tab"
              key={name}
              id={`tab-${name}`}
              aria-selected={name === open}
              tabIndex={name === open ? 0 : -1}
              onClick={() => setChosen(name)}
            >
              {name} {name === 'Errors' && errors.length > 0 && <span class="tag">{errors.length}</span>}
            </button>
          ))}
        </div>
        <button
          type="button"
          class="quiet square widen"
          title="Give this the whole width"
          aria-pressed={isWide}
          onClick={() => setWide(!isWide)}
        >
          <Icon name={isWide ? 'narrow' : 'widen'} />
        </button>
      </header>
      <div
        key={open}
        class={`scroll panel-${open.toLowerCase()}`}
        role="tabpanel"
        aria-labelledby={`tab-${open}`}
        tabIndex={0}
      >
        <Panel detail={detail} moment={moment} />
      </div>
    </section>
  )
}
