import { useStore } from '@nanostores/preact'
import type { VNode } from 'preact'
import { useEffect, useState } from 'preact/hooks'
import { type SimulatedEvent, type Simulation, simulate } from '../../../../machines/index.ts'
import { traceOf } from '../../chart/trace.ts'
import { Chart } from '../parts/chart.tsx'
import { Empty } from '../parts/empty.tsx'
import { StateBadge } from '../parts/icon.tsx'
import { LongList } from '../parts/long-list.tsx'
import { Snippet } from '../parts/snippet.tsx'
import { get } from '../state/api.ts'
import { $connection, $counts, $newestFirst } from '../state/plans.ts'
import { useRequest } from '../state/use-request.ts'
import { PlanLink } from './sidebar.tsx'

const EXAMPLE = `name: hello
description: Say hello
steps:
  - name: greet
    run: echo hello > hello.txt`

const SENDERS = { runtime: 'What could happen', person: 'What you could ask for' }
const STUCK = ['errored', 'constrained', 'paused']
const FRESH = simulate()

function FirstPlan(): VNode {
  const { value: command } = useRequest((signal) => get<string>('start', signal), [])
  return (
    <section class="pane">
      <header>
        <h2>Start your first plan</h2>
      </header>
      <div class="scroll prose">
        <p>
          In a project’s folder, save this as <code>hello.yaml</code>:
        </p>
        <Snippet text={EXAMPLE} />
        <p>Run it, and it shows up here. The project stays as it is until you apply.</p>
        {command && <Snippet text={command} />}
      </div>
    </section>
  )
}

function Stuck(): VNode {
  const rows = useStore($newestFirst).filter(({ state }) => STUCK.includes(state))
  return (
    <section class="pane">
      <header>
        <h2>Waiting for you</h2>
        {rows.length > 0 && <span class="tag">{rows.length.toLocaleString('en')}</span>}
      </header>
      {rows.length === 0 ? (
        <Empty title="Nothing is stuck">Plans that fail or pause are listed here.</Empty>
      ) : (
        <LongList label="Waiting for you" items={rows} rowHeight={52}>
          {(row) => (
            <li key={row.planId}>
              <PlanLink row={row} />
            </li>
          )}
        </LongList>
      )}
    </section>
  )
}

function Choices({ choices, onSend }: { choices: SimulatedEvent[]; onSend: (choice: SimulatedEvent) => void }): VNode {
  if (choices.length === 0) return <Empty title="This state is final">Reset the simulator to go round again.</Empty>
  return (
    <div class="scroll">
      {Object.entries(SENDERS).map(([sender, heading]) => {
        const own = choices.filter((choice) => choice.sender === sender)
        if (own.length === 0) return null
        return (
          <div key={sender} class="choices" role="group" aria-label={heading}>
            <h3>{heading}</h3>
            {own.map((choice, index) => (
              <button type="button" key={index} onClick={() => onSend(choice)}>
                <code>{choice.type}</code> <span>{choice.story}</span>
              </button>
            ))}
          </div>
        )
      })}
    </div>
  )
}

export function Overview(): VNode {
  const [counts, connection] = [useStore($counts), useStore($connection)]
  const [past, setPast] = useState<Simulation[]>([])
  const now = past.at(-1) ?? FRESH
  const isSimulating = past.length > 0
  const send = (choice?: SimulatedEvent): void => choice && setPast([...past, choice.send()])
  useEffect(() => void (document.title = 'Planchart'), [])
  // The button that was pressed is often gone afterwards, and a keyboard would have to start again from the top.
  useEffect(() => {
    if (isSimulating && document.activeElement === document.body) {
      document.querySelector<HTMLElement>('.choices button')?.focus()
    }
  }, [now])

  return (
    <>
      <header class="masthead">
        <div>
          <h1>{isSimulating ? 'Simulation' : 'Overview'}</h1>
          <p>
            {isSimulating
              ? 'An imaginary plan in the real chart. Nothing runs, and nothing is stored.'
              : 'The chart that every plan follows, and how many are in each state.'}
          </p>
        </div>
      </header>
      {isSimulating ? (
        <Chart
          trace={traceOf(now.records, now)}
          substate={now.substate}
          activity={now.activity}
          legal={now.choices.map(({ type }) => type)}
          onEvent={(type) => send(now.choices.find((choice) => choice.type === type))}
        />
      ) : (
        <Chart counts={counts} />
      )}
      <div class="panes">
        {counts.size === 0 && connection === 'live' ? <FirstPlan /> : <Stuck />}
        <section class="pane" aria-label="Simulator">
          <header>
            <h2>Simulator</h2>
            <StateBadge phase={now.phase} state={now.state} activity={now.activity} />
            <span class="spacer" />
            <button type="button" class="small" disabled={!isSimulating} onClick={() => setPast(past.slice(0, -1))}>
              Undo
            </button>
            <button type="button" class="small" disabled={!isSimulating} onClick={() => setPast([])}>
              Reset
            </button>
          </header>
          <Choices choices={now.choices} onSend={send} />
        </section>
      </div>
    </>
  )
}
