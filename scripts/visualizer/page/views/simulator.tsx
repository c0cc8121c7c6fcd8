import type { VNode } from 'preact'
import { useLayoutEffect, useRef, useState } from 'preact/hooks'
import { type SimulatedEvent, type Simulation, simulate } from '../../../../machines/index.ts'
import { boxOf, idOf, traceOf } from '../../chart/trace.ts'
import { Chart } from '../parts/chart.tsx'
import { Empty } from '../parts/empty.tsx'
import { StateBadge } from '../parts/icon.tsx'
import { useTitle } from '../state/use-title.ts'

const SENDERS = { runtime: 'What could happen', person: 'What you could ask for' }
const MISHAPS = ['FAILED', 'INTERRUPT', 'UNDOABLE']
const ONWARD = ['START', 'ADVANCE', 'RETRY', 'RESUME']
const FRESH = simulate()

/** What happens next if all goes well. */
function naturalOf({ choices }: Simulation): SimulatedEvent | undefined {
  const report = choices.find(({ sender, type }) => sender === 'runtime' && !MISHAPS.includes(type))
  return report ?? choices.find(({ type }) => ONWARD.includes(type))
}

/** An event may stand on several arrows, and then means what leads along the one that was pressed. */
function choiceFor({ choices }: Simulation, type: string, to?: string): SimulatedEvent | undefined {
  const candidates = choices.filter((choice) => choice.type === type)
  return candidates.find((choice) => boxOf(idOf(choice.send())) === to) ?? candidates[0]
}

export function Simulator(): VNode {
  const [past, setPast] = useState<Simulation[]>([])
  const now = past.at(-1) ?? FRESH
  const natural = naturalOf(now)
  const next = useRef<HTMLButtonElement>(null)
  const reset = useRef<HTMLButtonElement>(null)
  const send = (choice?: SimulatedEvent): void => choice && setPast([...past, choice.send()])
  useTitle('Simulator')
  // Enter alone then walks the plan through its life. Only Undo is worth pressing again.
  useLayoutEffect(() => {
    const isUndoing = past.length > 0 && document.activeElement?.classList.contains('undo')
    if (!isUndoing) (natural ? next : reset).current?.focus({ preventScroll: true })
  }, [now])

  return (
    <>
      <header class="masthead">
        <div>
          <div class="title">
            <h1>Simulator</h1>
            <StateBadge phase={now.phase} state={now.state} activity={now.activity} />
          </div>
          <p>An imaginary plan in the real chart. Nothing runs, and nothing is stored.</p>
        </div>
        <div class="controls">
          <button type="button" class="undo" disabled={past.length === 0} onClick={() => setPast(past.slice(0, -1))}>
            Undo
          </button>
          <button type="button" ref={reset} disabled={past.length === 0} onClick={() => setPast([])}>
            Reset
          </button>
        </div>
      </header>
      <section class="stage">
        <Chart
          trace={traceOf(now.records, now)}
          substate={now.substate}
          activity={now.activity}
          legal={now.choices.map(({ type }) => type)}
          onEvent={(type, to) => send(choiceFor(now, type, to))}
        />
      </section>
      <section class="simulator" aria-label="Simulator">
        {now.choices.length === 0 && <Empty title="This state is final">Reset the simulator to go round again.</Empty>}
        {Object.entries(SENDERS).map(([sender, heading]) => {
          const own = now.choices.filter((choice) => choice.sender === sender)
          if (own.length === 0) return null
          return (
            <div key={sender} class="choices" role="group" aria-label={heading}>
              <h3>{heading}</h3>
              {own.map((choice) => (
                <button
                  type="button"
                  key={choice.story}
                  ref={choice === natural ? next : undefined}
                  onClick={() => send(choice)}
                >
                  <code>{choice.type}</code> <span>{choice.story}</span>
                </button>
              ))}
            </div>
          )
        })}
      </section>
    </>
  )
}
