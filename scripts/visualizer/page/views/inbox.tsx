import { useStore } from '@nanostores/preact'
import type { VNode } from 'preact'
import type { Need, Row } from '../../protocol.ts'
import { Empty } from '../parts/empty.tsx'
import { Icon } from '../parts/icon.tsx'
import { LongList } from '../parts/long-list.tsx'
import { $inbox, $rows } from '../state/plans.ts'
import { linkTo } from '../state/route.ts'
import { bare, nameOf, short, when } from '../words.ts'

const NEEDS: Record<Need, { mark: string; label: string; note: string }> = {
  approval: { mark: 'approval', label: 'Approval', note: '' },
  question: { mark: 'question', label: 'Question', note: '' },
  failure: { mark: 'errored', label: 'Failed', note: '' },
  apply: { mark: 'complete', label: 'Ready to apply', note: 'Its work is done, and waits for your review' },
  execute: { mark: 'queued', label: 'Ready to run', note: 'Its steps are chosen, and wait to be executed' },
  resume: { mark: 'paused', label: 'Paused', note: 'It goes on when it is resumed' },
  children: { mark: 'paused', label: 'Paused', note: 'Its children no longer wait, so it can be resumed' },
}

function Item({ row, parent }: { row: Row; parent?: Row }): VNode {
  const { planId, project, updatedAt } = row
  const { mark, label, note } = NEEDS[row.need as Need]
  return (
    <a href={linkTo(planId)}>
      <span class={`badge is-${mark}`}>
        <Icon name={mark} /> <span>{label}</span>
      </span>
      <strong>
        {parent && <span class="muted">{bare(parent.title)} / </span>}
        {nameOf(row)}
      </strong>
      <span class="muted note">{row.note ?? note}</span>
      <span class="muted project">{project && bare(project)}</span>
      <code class="muted">{short(planId)}</code>
      <time>{when(updatedAt)}</time>
    </a>
  )
}

export function Inbox(): VNode {
  const [waiting, rows] = [useStore($inbox), useStore($rows)]
  if (waiting.length === 0) {
    return (
      <Empty title="Nothing waits for you">
        Approvals, questions, failures and plans that are ready to apply show here.
      </Empty>
    )
  }
  return (
    <LongList label="Waiting for you" items={waiting} rowHeight={44}>
      {(row) => (
        <li key={row.planId}>
          <Item row={row} parent={rows.get(row.parentPlanId ?? '')} />
        </li>
      )}
    </LongList>
  )
}
