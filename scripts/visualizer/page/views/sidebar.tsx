import { useStore } from '@nanostores/preact'
import type { VNode } from 'preact'
import { useEffect, useRef } from 'preact/hooks'
import { STATES } from '../../../../machines/index.ts'
import type { Row } from '../../protocol.ts'
import { Empty } from '../parts/empty.tsx'
import { Icon } from '../parts/icon.tsx'
import { LongList } from '../parts/long-list.tsx'
import { $connection, $listed, $rows, $search, $stateFilter } from '../state/plans.ts'
import { $planId, linkTo } from '../state/route.ts'
import { bare, plural, short, when } from '../words.ts'

const CONNECTION = { connecting: 'Loading', live: 'Live', lost: 'Reconnecting', refused: 'Refused' }

const root = document.documentElement.dataset
root.theme = localStorage.getItem('theme') ?? 'system'

function switchTheme(): void {
  const isDark = root.theme === 'system' ? matchMedia('(prefers-color-scheme: dark)').matches : root.theme === 'dark'
  root.theme = isDark ? 'light' : 'dark'
  localStorage.setItem('theme', root.theme)
}

export function PlanLink({ row, isCurrent }: { row: Row; isCurrent?: boolean }): VNode {
  const { planId, action, phase, state, stepsDone, totalSteps, updatedAt } = row
  return (
    <a class="plan-link" href={linkTo(planId)} aria-current={isCurrent ? 'page' : undefined}>
      <Icon name={state} />
      <strong>{bare(action)}</strong>
      <time>{when(updatedAt)}</time>
      <span>
        {phase}/{state}
        {totalSteps > 0 && ` · ${stepsDone}/${totalSteps}`}
      </span>
      <code>{short(planId)}</code>
    </a>
  )
}

/** `/` searches, `j` and `k` go down and up the list, and `o` opens the overview. */
function press(key: string, search: HTMLInputElement | null): unknown {
  if (key === '/') return search?.focus()
  if (key === 'o') return (location.hash = '#/')
  const listed = $listed.get()
  const next = listed[listed.findIndex(({ row }) => row.planId === $planId.get()) + (key === 'j' ? 1 : -1)]
  return next && (location.hash = linkTo(next.row.planId))
}

export function Sidebar(): VNode {
  const [listed, total, planId] = [useStore($listed), useStore($rows).size, useStore($planId)]
  const connection = useStore($connection)
  const search = useRef<HTMLInputElement>(null)

  useEffect(() => {
    function onKeyDown(event: KeyboardEvent): void {
      const isTaken = (event.target as Element).closest('input[type=search], select, dialog')
      if (isTaken || event.ctrlKey || event.metaKey || event.altKey || !/^[/jko]$/.test(event.key)) return
      event.preventDefault()
      press(event.key, search.current)
    }
    addEventListener('keydown', onKeyDown)
    return () => removeEventListener('keydown', onKeyDown)
  }, [])

  return (
    <nav class="sidebar" aria-label="Plans">
      <header>
        <a class="brand" href="#/" title="Overview (o)">
          <img src="page.svg" alt="" />
          Planchart
        </a>
        <span class={`connection ${connection}`} role="status">
          {CONNECTION[connection]}
        </span>
        <button type="button" class="quiet square" aria-label="Switch between light and dark" onClick={switchTheme}>
          <Icon name="theme" />
        </button>
      </header>
      <label class="search">
        <Icon name="search" />
        <input
          ref={search}
          type="search"
          aria-label="Filter plans"
          placeholder="Action, project, label or id"
          onInput={({ currentTarget }) => $search.set(currentTarget.value)}
        />
        <kbd>/</kbd>
      </label>
      <div class="tally-line">
        <span>
          {listed.length < total && `${listed.length.toLocaleString('en')} of `}
          {plural(total, 'plan')}
        </span>
        <select aria-label="State" onChange={({ currentTarget }) => $stateFilter.set(currentTarget.value)}>
          <option value="">Any state</option>
          {STATES.map((state) => (
            <option key={state}>{state}</option>
          ))}
        </select>
      </div>
      {listed.length > 0 ? (
        <LongList
          label="Plans"
          items={listed}
          rowHeight={52}
          choice={planId}
          shown={listed.findIndex(({ row }) => row.planId === planId)}
        >
          {({ row, depth }) => (
            <li key={row.planId} class={depth > 0 ? 'child' : undefined} style={{ '--depth': depth }}>
              <PlanLink row={row} isCurrent={row.planId === planId} />
            </li>
          )}
        </LongList>
      ) : (
        connection === 'live' && <Empty title={total > 0 ? 'No plan matches' : 'No plans yet'} />
      )}
      <footer>
        <kbd>j</kbd> <kbd>k</kbd> next, previous <kbd>o</kbd> overview
      </footer>
    </nav>
  )
}
