import type { VNode } from 'preact'
import type { JournalEvent } from '../../../../index.ts'
import type { Detail } from '../../protocol.ts'
import { Icon } from '../parts/icon.tsx'
import { short } from '../words.ts'

type Decision = Extract<JournalEvent, { type: 'decision.created' }>

const MAX_SIBLINGS = 300
const MARKS: Record<string, string> = { user_intervention: 'person', invariant_enforced: 'gate' }

export function DecisionsPanel({ detail }: { detail: Detail }): VNode {
  const superseded = new Set(detail.superseded)
  const children = new Map<string | null, Decision[]>([[null, []]])
  for (const event of detail.events) {
    if (event.type === 'decision.created') children.set(event.decisionId, []).get(event.parentId)?.push(event)
  }

  function branch(parentId: string | null): VNode {
    const all = children.get(parentId) ?? []
    return (
      <ul class="tree">
        {all.length > MAX_SIBLINGS && <li class="muted">{all.length - MAX_SIBLINGS} earlier ones are left out</li>}
        {all.slice(-MAX_SIBLINGS).map(({ decisionId, decisionType, question, chosenOption, ...more }) => (
          <li key={decisionId}>
            <div class={superseded.has(decisionId) ? 'decision superseded' : 'decision'}>
              <Icon name={MARKS[decisionType] ?? 'decision'} />
              <div>
                <span class="muted">{question}</span> <strong>{chosenOption}</strong>{' '}
                {more.confidence !== undefined && <span class="tag">{Math.round(more.confidence * 100)}% sure</span>}{' '}
                {superseded.has(decisionId) && <span class="tag">superseded</span>}
                {more.rationale && <p>{more.rationale}</p>}
                {Boolean(more.alternatives?.length) && <p>Rather than: {more.alternatives?.join('; ')}</p>}
              </div>
              <code title={decisionId}>{short(decisionId)}</code>
            </div>
            {Boolean(children.get(decisionId)?.length) && branch(decisionId)}
          </li>
        ))}
      </ul>
    )
  }

  return branch(null)
}
