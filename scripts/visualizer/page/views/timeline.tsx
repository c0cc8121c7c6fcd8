import type { VNode } from 'preact'
import { useMemo, useState } from 'preact/hooks'
import type { Detail } from '../../protocol.ts'
import { RollbackDialog } from '../dialogs/going-back.tsx'
import { Control } from '../parts/control.tsx'
import { Icon } from '../parts/icon.tsx'
import { LongList } from '../parts/long-list.tsx'
import type { Moment } from '../state/moments.ts'
import { $momentId } from '../state/moves.ts'
import { clock, plural } from '../words.ts'

/** A longer one is likely to be cut on its line, so the chosen moment's is shown whole below the list. */
const MAX_INLINE_NOTE = 20

interface Props {
  detail: Detail
  moments: Moment[]
  /** Missing for now. */
  moment?: Moment
}

export function Timeline({ detail, moments, moment }: Props): VNode {
  /** Until a person chooses, only the last step is open, and only while it is unfinished. */
  const [choices, setChoices] = useState<Record<number, boolean>>({})
  const last = moments.findLast(({ calls }) => calls !== undefined)
  const isOpen = (step: Moment): boolean =>
    choices[step.id] ?? (step === moment?.step || (step === last && !step.checkpoint))
  const shown = useMemo(() => moments.filter(({ step }) => !step || isOpen(step)), [moments, choices, moment])
  const index = moment ? shown.indexOf(moment) : -1
  const position = index < 0 ? shown.length : index
  const checkpointId = detail.moves.rollback && moment?.checkpoint?.id

  function toggle(step: Moment): void {
    setChoices({ ...choices, [step.id]: !isOpen(step) })
    if (moment?.step === step) $momentId.set(step.id)
  }

  function row(each: Moment, place: number): VNode {
    const { id, mark, title, note, at, checkpoint, isSuperseded, step, calls } = each
    const isFirstSuperseded = isSuperseded && !shown[place - 1]?.isSuperseded
    const classes = [isSuperseded && 'superseded', place > position && 'later', step && 'inside']
    return (
      <li key={id} class={classes.filter(Boolean).join(' ')}>
        <button
          type="button"
          class="moment"
          title={[title, note, checkpoint && 'has a checkpoint', isSuperseded && 'superseded']
            .filter(Boolean)
            .join(' · ')}
          aria-pressed={each === moment}
          onClick={() => $momentId.set(each === moment ? null : id)}
        >
          <Icon name={mark} />
          <strong>{title}</strong> <span class="muted">{note}</span>{' '}
          {isFirstSuperseded && <span class="tag">superseded</span>} {calls === undefined && <time>{clock(at)}</time>}
        </button>
        {calls !== undefined && (
          <button
            type="button"
            class="bare opener"
            aria-label={`Calls of ${title}`}
            aria-expanded={isOpen(each)}
            onClick={() => toggle(each)}
          >
            {plural(calls, 'call')} <Icon name="chevron" />
          </button>
        )}
      </li>
    )
  }

  return (
    <section class="pane timeline" aria-label="Timeline">
      <header>
        <h2>Timeline</h2>
        <span class="spacer" />
        {checkpointId && (
          <Control
            class="small"
            ask={<RollbackDialog detail={detail} checkpointId={checkpointId} label={`${moment?.title}`} />}
          >
            <Icon name="back" /> Roll {moment?.isSuperseded ? 'forward' : 'back'} to here
          </Control>
        )}
        {!checkpointId && detail.moves.rollback && (
          <span class="muted aside">{moment ? 'No checkpoint here' : 'Choose a checkpoint to roll back'}</span>
        )}
      </header>
      <div class="scrubber">
        <input
          type="range"
          aria-label="Moment"
          aria-valuetext={moment?.title ?? 'Now'}
          max={shown.length}
          value={position}
          style={{ '--filled': `${(100 * position) / shown.length}%` }}
          onInput={({ currentTarget }) => $momentId.set(shown[currentTarget.valueAsNumber]?.id ?? null)}
        />
        <button type="button" class="small quiet" aria-pressed={!moment} onClick={() => $momentId.set(null)}>
          Now
        </button>
      </div>
      <LongList
        label="Moments"
        items={shown}
        rowHeight={28}
        choice={moment?.id}
        shown={Math.min(position, shown.length - 1)}
      >
        {row}
      </LongList>
      {moment?.note && moment.note.length > MAX_INLINE_NOTE && <p class="moment-note text">{moment.note}</p>}
    </section>
  )
}
