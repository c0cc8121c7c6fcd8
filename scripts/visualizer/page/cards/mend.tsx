import { useStore } from '@nanostores/preact'
import type { VNode } from 'preact'
import type { PlanView } from '../../../../index.ts'
import { Snippet } from '../parts/snippet.tsx'
import { reviewOf } from '../state/review.ts'
import { plural } from '../words.ts'
import { Card } from './card.tsx'

const MAX_NAMED = 20

/** A failure that is mended by editing files: where they are, and which still hold markers. A child's is always shown. */
export function MendCard({ view, owner }: { view: PlanView; owner?: VNode }): VNode | null {
  const { errorMessage, errorDetails, sandboxPath, state } = view
  const { conflicts = [] } = useStore(reviewOf(view.planId).$review).value ?? {}
  const marked = sandboxPath === null || state === 'processing' ? [] : conflicts
  const isMendable =
    errorMessage !== null && ['merge_conflict', 'validation'].includes(`${errorDetails?.errorCategory}`)
  if (!isMendable && marked.length === 0 && !(owner && errorMessage !== null)) return null
  return (
    <Card
      mark={errorMessage === null ? 'constrained' : state}
      owner={owner}
      heading={errorMessage?.split('\n')[0] ?? 'A sync has left conflicts'}
    >
      {errorMessage !== null && <p class="muted">{errorDetails?.recoveryHint}</p>}
      {marked.length > 0 && (
        <p class="markers">
          Conflict markers are left in{' '}
          {marked.slice(0, MAX_NAMED).map((path) => (
            <code key={path}>{path}</code>
          ))}
          {marked.length > MAX_NAMED && `and ${plural(marked.length - MAX_NAMED, 'other file')}`}
        </p>
      )}
      {sandboxPath && (isMendable || marked.length > 0) && <Snippet label="Sandbox" text={sandboxPath} />}
    </Card>
  )
}
