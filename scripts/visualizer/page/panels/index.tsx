import type { VNode } from 'preact'
import { useLayoutEffect, useState } from 'preact/hooks'
import type { Detail } from '../../protocol.ts'
import type { Moment } from '../state/moments.ts'
import { ChangesPanel } from './changes.tsx'
import { DecisionsPanel } from './decisions.tsx'
import { ErrorsPanel } from './errors.tsx'
import { LogsPanel } from './logs.tsx'
import { UsagePanel } from './usage.tsx'

const PANELS = {
  Changes: ChangesPanel,
  Errors: ErrorsPanel,
  Logs: LogsPanel,
  Decisions: DecisionsPanel,
  Usage: UsagePanel,
}
type Name = keyof typeof PANELS
const NAMES = Object.keys(PANELS) as Name[]

export function Panels({ detail, moment }: { detail: Detail; moment?: Moment }): VNode {
  const { view, errors } = detail
  /** Until a person chooses, the panel is the one that matters most at the time. */
  const [chosen, setChosen] = useState<Name | null>(null)
  const hasFailed = view.errorMessage !== null
  useLayoutEffect(() => {
    if (hasFailed || moment) setChosen(null)
  }, [hasFailed, moment === undefined])
  const fitting = moment ? 'Changes' : hasFailed ? 'Errors' : view.state === 'processing' ? 'Logs' : 'Changes'
  const open = chosen ?? fitting
  const Panel = PANELS[open]

  function onKeyDown({ key }: KeyboardEvent): void {
    const step = { ArrowLeft: -1, ArrowRight: 1 }[key]
    const next = step && NAMES.at((NAMES.indexOf(open) + step) % NAMES.length)
    if (!next) return
    setChosen(next)
    document.getElementById(`tab-${next}`)?.focus()
  }

  return (
    <section class="pane">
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
