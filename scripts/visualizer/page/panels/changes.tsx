import type { VNode } from 'preact'
import { useState } from 'preact/hooks'
import type { Changes, Detail } from '../../protocol.ts'
import { Empty } from '../parts/empty.tsx'
import { Patch } from '../parts/patch.tsx'
import { get } from '../state/api.ts'
import type { Moment } from '../state/moments.ts'
import { useRequest } from '../state/use-request.ts'
import { plural } from '../words.ts'

const NONE: Changes = { files: [], patch: '', isCut: false }
/** A diff starts git, so the moments that a scrub only passes through get none. */
const SETTLE_MS = 60

export function ChangesPanel({ detail: { view }, moment }: { detail: Detail; moment?: Moment }): VNode | null {
  const [isNarrow, setNarrow] = useState(false)
  const parentId = moment?.checkpoint?.parentId
  const query = moment ? `?to=${moment.filesId}${isNarrow && parentId ? `&from=${parentId}` : ''}` : ''
  const hasFiles = Boolean(view.project && (moment ? moment.filesId : view.lastCheckpointId))
  const { value, problem } = useRequest(
    async (signal) => {
      await new Promise((resolve) => setTimeout(resolve, SETTLE_MS))
      return hasFiles ? get<Changes>(`plans/${view.planId}/diff${query}`, signal) : NONE
    },
    [query, view.lastCheckpointId, view.state],
  )

  if (!view.project) return <Empty title="This plan has no project">So it has no files to compare.</Empty>
  if (problem) return <Empty title="The changes cannot be shown">{problem}</Empty>
  if (!value) return null
  if (value.files.length === 0 && !parentId) {
    return <Empty title={moment ? 'No file had changed by then' : 'No file has changed'} />
  }
  return (
    <>
      <div class="caption">
        <span>
          {plural(value.files.length, 'file')} changed{' '}
          {moment ? `${isNarrow && parentId ? 'by' : 'as of'} “${moment.title}”` : 'in all'}
        </span>
        {parentId && (
          <label class="check">
            <input type="checkbox" checked={isNarrow} onChange={() => setNarrow(!isNarrow)} /> Only this checkpoint
          </label>
        )}
      </div>
      <Patch changes={value} />
    </>
  )
}
