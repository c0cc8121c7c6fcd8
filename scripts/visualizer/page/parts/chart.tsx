import { h, type VNode } from 'preact'
import { useLayoutEffect, useRef } from 'preact/hooks'
import { GUARD_NAMES, type GuardName, type Phase } from '../../../../machines/index.ts'
import { drawChart, type Overlay, type Pen, viewBoxOf } from '../../chart/draw.ts'
import type { Layout } from '../../chart/geometry.ts'
import { nameOf, phaseOf } from '../../chart/outline.ts'
import type { Check } from '../../chart/trace.ts'
import { $dialog } from '../state/moves.ts'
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
  function onClick(event: Event): void {
    event.preventDefault()
    // A gate is a button, and so is the count on it.
    event.stopPropagation()
    press()
  }
  const onKeyDown = (event: KeyboardEvent): unknown => ['Enter', ' '].includes(event.key) && onClick(event)
  return { role: 'button', tabindex: 0, 'aria-label': label, onClick, onKeyDown }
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

function GateDialog({ phase, checks }: { phase: string; checks?: Check[] }): VNode {
  return (
    <Dialog title={`The gate into ${phase}`}>
      <p>Work starts only when every guard passes, whichever event asked for it.</p>
      <Guards checks={checks} />
    </Dialog>
  )
}

export interface ChartProps extends Omit<Overlay, 'gate' | 'event' | 'count'> {
  /** Makes buttons of the legal events. One on an arrow is given with the box that the arrow leads to. */
  onEvent?: (type: string, to?: string) => void
  /** Makes buttons of the counts. */
  onCount?: (box: string) => void
}

export function Chart({ onEvent, onCount, ...overlay }: ChartProps): VNode {
  const frame = useRef<HTMLDivElement>(null)
  const here = overlay.trace?.path.at(-1)
  // A narrow screen shows a part of the chart, which should be where the plan is.
  useLayoutEffect(() => {
    const box = layout.boxes.find(({ id }) => id === here)
    const { scrollWidth = 0, clientWidth = 0 } = frame.current ?? {}
    if (box) frame.current?.scrollTo({ left: ((box.x + box.width / 2) / layout.width) * scrollWidth - clientWidth / 2 })
  }, [here])

  const showGate = (phase: Phase): void =>
    $dialog.set(<GateDialog phase={phase} checks={overlay.trace?.verdicts[phase]} />)
  const shapes = drawChart(h as Pen<VNode>, layout, {
    ...overlay,
    gate: (id) => asButton(`Show the guards of ${phaseOf(id)}`, () => showGate(phaseOf(id))),
    event: onEvent && ((type, to) => asButton(`Send ${type}${to ? ` to ${nameOf(to)}` : ''}`, () => onEvent(type, to))),
    count: onCount && ((id) => asButton(`List the plans in ${id}`, () => onCount(id))),
  })
  return (
    <div class="chart-frame" ref={frame}>
      <svg class="chart" viewBox={viewBoxOf(layout, 2)} role="group" aria-label="Statechart">
        {shapes}
      </svg>
    </div>
  )
}
