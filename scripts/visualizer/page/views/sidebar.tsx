import { useStore } from '@nanostores/preact'
import type { VNode } from 'preact'
import { useEffect, useRef } from 'preact/hooks'
import { STATES } from '../../../../machines/index.ts'
import type { Row } from '../../protocol.ts'
import { Empty } from '../parts/empty.tsx'
import { Icon } from '../parts/icon.tsx'
import { LongList } from '../parts/long-list.tsx'
import { stateIn, withState } from '../state/filter.ts'
import { $dialog } from '../state/moves.ts'
import { $connection, $inbox, $listed, $rows } from '../state/plans.ts'
import { $isListOpen, $theme } from '../state/preferences.ts'
import { $filter, $planId, addressOf, linkTo, setFilter } from '../state/route.ts'
import { bare, nameOf, plural, short, when } from '../words.ts'

const CONNECTION = { connecting: 'Loading', live: 'Live', lost: 'Offline', refused: 'Refused' }

function switchTheme(): void {
  const theme = $theme.get()
  const isDark = theme === 'system' ? matchMedia('(prefers-color-scheme: dark)').matches : theme === 'dark'
  $theme.set(isDark ? 'light' : 'dark')
}

function PlanLink({ row, isCurrent }: { row: Row; isCurrent: boolean }): VNode {
  const { planId, title, project, phase, state, stepsDone, totalSteps, updatedAt } = row
  const isUnderWay = phase === 'execute' && stepsDone < totalSteps
  const facts = [
    project && bare(project),
    phase === 'strategize' && state === 'complete' ? 'planned' : state,
    isUnderWay && `${stepsDone}/${totalSteps}`,
  ]
  return (
    <a
      class="plan-link"
      href={linkTo(planId)}
      title={`${title} · ${phase}/${state}`}
      aria-current={isCurrent ? 'page' : undefined}
      onClick={() => $isListOpen.set(false)}
    >
      <Icon name={state} />
      <strong>{nameOf(row)}</strong>
      <time>{when(updatedAt)}</time>
      <span>{facts.filter(Boolean).join(' · ')}</span>
      <code>{short(planId)}</code>
    </a>
  )
}

/** `/` searches, `j` and `k` go down and up the list, and `o` opens the overview. */
function press(key: string, search: HTMLInputElement | null): unknown {
  if (key === '/') return search?.focus()
  if (key === 'o') return (location.hash = addressOf('/'))
  const listed = $listed.get()
  const next = listed[listed.findIndex(({ row }) => row.planId === $planId.get()) + (key === 'j' ? 1 : -1)]
  return next && (location.hash = linkTo(next.row.planId))
}

export function Sidebar(): VNode {
  const [listed, total, planId] = [useStore($listed), useStore($rows).size, useStore($planId)]
  const [connection, filter, isOpen] = [useStore($connection), useStore($filter), useStore($isListOpen)]
  const waiting = useStore($inbox).length
  const state = stateIn(filter)
  const search = useRef<HTMLInputElement>(null)

  useEffect(() => {
    function onKeyDown(event: KeyboardEvent): void {
      const isTaken = (event.target as Element).closest('input[type=search], textarea, select, dialog')
      if (isTaken || $dialog.get() || event.ctrlKey || event.metaKey || event.altKey || !/^[/jko]$/.test(event.key))
        return
      event.preventDefault()
      press(event.key, search.current)
    }
    addEventListener('keydown', onKeyDown)
    return () => removeEventListener('keydown', onKeyDown)
  }, [])

  return (
    <nav class={isOpen ? 'sidebar open' : 'sidebar'} aria-label="Plans">
      <header>
        <button
          type="button"
          class="quiet square lister"
          aria-label="List of plans"
          aria-expanded={isOpen}
          onClick={() => $isListOpen.set(!isOpen)}
        >
          <Icon name="list" />
        </button>
        <a class="brand" href={addressOf('/')} title="Overview (o)" onClick={() => $isListOpen.set(false)}>
          <img src="page.svg" alt="" />
          Planchart
          {waiting > 0 && (
            <span class="tag toned is-checkpoint" title="Waiting for you">
              {waiting.toLocaleString('en')}
            </span>
          )}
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
          placeholder="Words, project:web, label=x"
          value={filter}
          onInput={({ currentTarget }) => setFilter(currentTarget.value)}
        />
        <kbd>/</kbd>
      </label>
      <div class="tally-line">
        <span>
          {listed.length < total && `${listed.length.toLocaleString('en')} of `}
          {plural(total, 'plan')}
        </span>
        <select
          aria-label="State"
          value={state}
          onChange={({ currentTarget }) => setFilter(withState(filter, currentTarget.value))}
        >
          <option value="">Any state</option>
          {[...new Set([...STATES, state])].filter(Boolean).map((each) => (
            <option key={each}>{each}</option>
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
