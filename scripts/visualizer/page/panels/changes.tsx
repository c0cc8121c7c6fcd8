import { useStore } from '@nanostores/preact'
import type { ComponentChildren, VNode } from 'preact'
import { useState } from 'preact/hooks'
import type { PlanView } from '../../../../index.ts'
import type { Detail } from '../../protocol.ts'
import { Empty } from '../parts/empty.tsx'
import { ChangeSet } from '../review/change-set.tsx'
import { list, type Range } from '../review/listing.ts'
import { Refused } from '../state/api.ts'
import type { Moment } from '../state/moments.ts'
import { $isLost } from '../state/plans.ts'
import { reviewOf } from '../state/review.ts'
import { useRequest } from '../state/use-request.ts'

/** A diff starts git, so the moments that a scrub only passes through get none. */
const SETTLE_MS = 60

interface Props {
  planId: string
  /** Missing while it is not yet known. */
  range?: Range
  caption: string
  conflicts?: string[]
  children?: ComponentChildren
}

function Between({ planId, range, ...rest }: Props): VNode {
  const isLost = useStore($isLost)
  const { value, problem } = useRequest(
    async (signal) => {
      await new Promise((resolve) => setTimeout(resolve, SETTLE_MS))
      // What is shown stays until the server is back.
      if (isLost) return new Promise<never>(() => {})
      if (!range) return undefined
      return list(planId, range, signal).catch((error) => {
        // The files have changed again, and their next fingerprint brings them.
        if (!(error instanceof Refused && error.status === 409)) throw error
        void reviewOf(planId).refresh()
        return undefined
      })
    },
    [JSON.stringify(range), isLost],
  )
  if (problem) return <Empty title="The changes cannot be shown">{problem}</Empty>
  if (!value) return <Empty title="Comparing the files…" isBusy />
  if (value.files.length === 0 && !rest.children) return <Empty title="No file has changed" />
  return <ChangeSet listing={value} {...rest} />
}

/** A plan at rest has the files of its sandbox, which may be edited at any time. Any other has its last checkpoint's. */
function SoFar({ view: { planId, state, sandboxPath, lastCheckpointId } }: { view: PlanView }): VNode {
  const { value, problem } = useStore(reviewOf(planId).$review)
  const isEditable = sandboxPath !== null && state !== 'processing'
  if (isEditable && problem && !value) return <Empty title="The changes cannot be shown">{problem}</Empty>
  const range = isEditable ? value?.fingerprint && { expectFiles: value.fingerprint } : { to: `${lastCheckpointId}` }
  return (
    <Between
      planId={planId}
      range={range || undefined}
      caption="in all"
      conflicts={isEditable ? value?.conflicts : []}
    />
  )
}

function AsOf({ planId, moment }: { planId: string; moment: Moment }): VNode {
  const { filesId, checkpoint, title, callId } = moment
  // A call is chosen to see what it did.
  const [isNarrow, setNarrow] = useState(callId !== undefined)
  const from = (isNarrow && (checkpoint ? checkpoint.parentId : filesId)) || undefined
  const caption = `${from ? 'by' : 'as of'} “${title}”`
  return (
    <Between key={caption} planId={planId} range={{ from, to: `${filesId}` }} caption={caption}>
      {(checkpoint?.parentId || callId) && (
        <label class="check">
          <input type="checkbox" checked={isNarrow} onChange={() => setNarrow(!isNarrow)} /> Only this{' '}
          {callId ? 'call' : 'checkpoint'}
        </label>
      )}
    </Between>
  )
}

export function ChangesPanel({ detail: { view }, moment }: { detail: Detail; moment?: Moment }): VNode {
  if (!view.project) return <Empty title="This plan has no project">So it has no files to compare.</Empty>
  if (!moment) return view.lastCheckpointId ? <SoFar view={view} /> : <Empty title="No file has changed" />
  if (!moment.filesId) return <Empty title="No file had changed by then" />
  return <AsOf key={moment.id} planId={view.planId} moment={moment} />
}
