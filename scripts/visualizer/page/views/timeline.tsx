import type { VNode } from 'preact'
import { Icon } from '../parts/icon.tsx'
import { LongList } from '../parts/long-list.tsx'
import type { Moment } from '../state/moments.ts'
import { clock } from '../words.ts'

interface Props {
  moments: Moment[]
  /** Null for now. */
  index: number | null
  onScrub: (index: number | null) => void
  /** Missing when a rollback is not legal. */
  onRollback?: (checkpointId: string) => void
}

export function Timeline({ moments, index, onScrub, onRollback }: Props): VNode {
  const moment = index === null ? undefined : moments[index]
  const checkpointId = moment?.checkpoint?.id
  const position = index ?? moments.length
  return (
    <section class="pane timeline" aria-label="Timeline">
      <header>
        <h2>Timeline</h2>
        {moment && <span class="tag past">at {clock(moment.at)}</span>}
        <span class="spacer" />
        <button
          type="button"
          class="small"
          title={checkpointId ? undefined : 'Choose a checkpoint below'}
          disabled={!checkpointId || !onRollback}
          onClick={() => checkpointId && onRollback?.(checkpointId)}
        >
          <Icon name="back" /> Roll back to here
        </button>
      </header>
      <div class="scrubber">
        <input
          type="range"
          aria-label="Moment"
          aria-valuetext={moment?.title ?? 'Now'}
          max={moments.length}
          value={position}
          style={{ '--filled': `${(100 * position) / moments.length}%` }}
          onInput={({ currentTarget: { valueAsNumber } }) =>
            onScrub(valueAsNumber < moments.length ? valueAsNumber : null)
          }
        />
        <button type="button" class="small quiet" aria-pressed={!moment} onClick={() => onScrub(null)}>
          Now
        </button>
      </div>
      <LongList label="Moments" items={moments} rowHeight={28} choice={index} shown={index ?? moments.length - 1}>
        {({ mark, title, note, at, checkpoint, isSuperseded }, place) => (
          <li key={place} class={`${isSuperseded ? 'superseded' : ''} ${place > position ? 'later' : ''}`}>
            <button
              type="button"
              class="moment"
              title={note}
              aria-pressed={place === index}
              onClick={() => onScrub(place === index ? null : place)}
            >
              <Icon name={mark} />
              <strong>{title}</strong> <span class="muted">{note}</span>{' '}
              {isSuperseded && (checkpoint || !moments[place - 1]?.isSuperseded) && <span class="tag">superseded</span>}{' '}
              <time>{clock(at)}</time>
            </button>
          </li>
        )}
      </LongList>
    </section>
  )
}
