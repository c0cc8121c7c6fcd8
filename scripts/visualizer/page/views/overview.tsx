import { useStore } from '@nanostores/preact'
import type { VNode } from 'preact'
import { Snippet } from '../parts/snippet.tsx'
import { Stage } from '../parts/stage.tsx'
import { get } from '../state/api.ts'
import { stateIn, withState } from '../state/filter.ts'
import { $connection, $counts, $inbox } from '../state/plans.ts'
import { $isListOpen } from '../state/preferences.ts'
import { $filter, addressOf, setFilter } from '../state/route.ts'
import { useRequest } from '../state/use-request.ts'
import { useTitle } from '../state/use-title.ts'
import { Inbox } from './inbox.tsx'

const EXAMPLE = `name: hello
description: Say hello
steps:
  - name: greet
    run: echo hello > hello.txt`

function FirstPlan(): VNode {
  const { value: command } = useRequest((signal) => get<string>('start', signal), [])
  return (
    <div class="prose first-plan">
      <p>
        In a project’s folder, save this as <code>hello.yaml</code>:
      </p>
      <Snippet text={EXAMPLE} />
      <p>Run it, and it shows up here. The project stays as it is until you apply.</p>
      {command && <Snippet text={command} />}
    </div>
  )
}

/** A second press lists all states again. */
function listOnly(box: string): void {
  const filter = $filter.get()
  setFilter(withState(filter, stateIn(filter) === box ? '' : box))
  $isListOpen.set(true)
}

export function Overview(): VNode {
  const [counts, connection, { length }] = [useStore($counts), useStore($connection), useStore($inbox)]
  const isFirst = counts.size === 0 && connection === 'live'
  useStore($filter)
  useTitle()
  return (
    <>
      <header class="masthead">
        <div class="title">
          <h1>{isFirst ? 'Start your first plan' : 'Waiting for you'}</h1>
          {length > 0 && <span class="tag">{length.toLocaleString('en')}</span>}
        </div>
      </header>
      <section class="inbox">{isFirst ? <FirstPlan /> : counts.size > 0 && <Inbox />}</section>
      <header class="section-heading">
        <h2>Where the plans are</h2>
        {counts.size > 0 && <span class="muted aside">Press a count to list them</span>}
        <a href={addressOf('/simulator')}>Try the simulator</a>
      </header>
      <Stage counts={counts} onCount={listOnly} />
    </>
  )
}
