import { h, type VNode } from 'preact'
import { useState } from 'preact/hooks'
import { GUARD_NAMES, type GuardName } from '../../../../machines/index.ts'
import { drawChart, type Overlay, type Pen, viewBoxOf } from '../../chart/draw.ts'
import type { Layout } from '../../chart/geometry.ts'
import { phaseOf } from '../../chart/outline.ts'
import type { Check } from '../../chart/trace.ts'
import { Dialog } from './dialog.tsx'
import { Icon } from './icon.tsx'

/** The build puts it here. */
declare const LAYOUT: Layout
const layout = LAYOUT

const DEMANDS: Record<string, string> = {
  action: 'The action is active, and the arguments fit it',
  actors: 'Every actor that is still needed is registered',
  tools: 'The programs that it requires are on the PATH',
  policy: 'The profile exists, and there is budget left',
  rollback: 'The last checkpoint can be restored',
  resources: 'The project is still there, and still the same',
  validations: 'Every validation has something to run',
} satisfies Record<GuardName, string>

function asButton(label: string, press: () => void): Record<string, unknown> {
  function onKeyDown(event: KeyboardEvent): void {
    if (event.key !== 'Enter' && event.key !== ' ') return
    event.preventDefault()
    press()
  }
  return { role: 'button', tabindex: 0, 'aria-label': label, onClick: press, onKeyDown }
}

function Guards({ checks }: { checks?: Check[] }): VNode {
  return (
    <ul class="guards">
      {(checks?.map(({ name }) => name) ?? GUARD_NAMES).map((name) => {
        const check = checks?.find((each) => each.name === name)
        const [mark, verdict] = !check
          ? ['queued', 'not asked']
          : check.passed
            ? ['complete', 'passed']
            : ['errored', 'refused']
        return (
          <li key={name}>
            <Icon name={mark} />
            <code>{name}</code>
            <span>{check?.passed === false ? check.message : (DEMANDS[name] ?? "One of the host's own")}</span>
            <span class={`verdict is-${mark}`}>{verdict}</span>
          </li>
        )
      })}
    </ul>
  )
}

interface Props extends Omit<Overlay, 'gate' | 'event'> {
  /** Makes buttons of the legal events. */
  onEvent?: (type: string) => void
}

export function Chart({ onEvent, ...overlay }: Props): VNode {
  const [gate, setGate] = useState<string | null>(null)
  const shapes = drawChart(h as Pen<VNode>, layout, {
    ...overlay,
    gate: (id) => asButton(`Show the guards of ${phaseOf(id)}`, () => setGate(id)),
    event: onEvent && ((type) => asButton(`Send ${type}`, () => onEvent(type))),
  })
  return (
    <section class="stage">
      <svg class="chart" viewBox={viewBoxOf(layout, 2)} role="group" aria-label="Statechart">
        {shapes}
      </svg>
      {gate && (
        <Dialog title={`The gate into ${phaseOf(gate)}`} onClose={() => setGate(null)}>
          <p>Work starts only when every guard passes, whichever event asked for it.</p>
          <Guards checks={overlay.trace?.verdicts[phaseOf(gate)]} />
        </Dialog>
      )}
    </section>
  )
}
