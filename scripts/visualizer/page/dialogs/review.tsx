import { useStore } from '@nanostores/preact'
import type { VNode } from 'preact'
import { useState } from 'preact/hooks'
import type { ApplyReview, PlanView } from '../../../../index.ts'
import { Dialog } from '../parts/dialog.tsx'
import { Empty } from '../parts/empty.tsx'
import { Notice } from '../parts/notice.tsx'
import { ChangeSet } from '../review/change-set.tsx'
import { isFolder, type Listing, leftOutOf, list, selectionOf } from '../review/listing.ts'
import { Mistake } from '../state/api.ts'
import { send } from '../state/moves.ts'
import { reviewOf } from '../state/review.ts'
import { useRequest } from '../state/use-request.ts'
import { bare, plural } from '../words.ts'
import { Option } from './carry-on.tsx'
import { Destination, destinationIn, isSameDestination } from './destination.tsx'

interface Shown extends ApplyReview {
  listing: Listing
  /** As the plan was last asked. */
  leftOut: ReadonlySet<string>
}

interface Props {
  view: PlanView
  /** What carries the plan on as it was last asked to. */
  move: 'apply' | 'retry' | 'resume'
  /** Whether a retry can read the action again, as a validation that is at fault needs. */
  canReload: boolean
}

async function read(planId: string, signal: AbortSignal): Promise<Shown> {
  const { $review, refresh } = reviewOf(planId)
  await refresh()
  const { value, problem } = $review.get()
  if (!value) throw new Mistake(problem)
  const { fingerprint: expectFiles, apply } = value
  const listing = expectFiles ? await list(planId, { expectFiles }, signal) : { planId, range: {}, files: [] }
  return { ...value, listing, leftOut: (apply.only ?? apply.except) ? await leftOutOf(listing, signal) : new Set() }
}

/** The same request again is a retry or a resume, and any other is a new apply. */
function submit({ view, move }: Props, shown: Shown, leftOut: ReadonlySet<string>, form: FormData): Promise<unknown> {
  const bound = { expectFiles: shown.fingerprint ?? undefined }
  const destination = destinationIn(form)
  const hasSameTicks = leftOut.size === shown.leftOut.size && [...leftOut].every((path) => shown.leftOut.has(path))
  const isAsAsked = hasSameTicks && (!destination || isSameDestination(destination, shown.apply))
  const reload = form.has('reload') || undefined
  if (move !== 'apply' && isAsAsked) return send(view.planId, move, { ...bound, reload })
  if (reload)
    throw new Mistake('Reading the action again retries the apply as it was. Untick that, or undo your other choices.')
  return send(view.planId, 'apply', { ...destination, ...selectionOf(shown.listing, leftOut), ...bound })
}

/** Every move that writes to the project goes through this, and counts only for the files that it shows. */
export function ReviewDialog(props: Props): VNode {
  const { planId, title, project, parentPlanId, state, sandboxPath } = props.view
  const [round, setRound] = useState(0)
  const [unticked, setUnticked] = useState<ReadonlySet<string>>()
  const { value, problem } = useRequest(async (signal) => ({ ...(await read(planId, signal)), round }), [round])
  const shown = value?.round === round ? value : undefined
  const { $review, refresh } = reviewOf(planId)
  const now = useStore($review).value

  const paths = shown?.listing.files.filter((file) => !isFolder(file)).map(({ path }) => path) ?? []
  const leftOut = unticked ?? shown?.leftOut ?? new Set<string>()
  const ticked = paths.filter((path) => !leftOut.has(path)).length
  const isOutdated = Boolean(shown && now && now.fingerprint !== shown.fingerprint)
  const marked = shown?.conflicts.length ?? 0
  const isReady = shown !== undefined && !isOutdated && marked === 0 && (ticked > 0 || paths.length === 0)
  const hasChoices = project !== null && parentPlanId === null
  const isFixed = state === 'paused'
  const label = ticked < paths.length ? `Apply ${ticked} of ${plural(paths.length, 'file')}` : 'Apply'
  const run = async (form: FormData): Promise<unknown> => submit(props, shown as Shown, leftOut, form).finally(refresh)

  const again = (
    <button type="button" class="small" onClick={() => setRound(round + 1)}>
      Show them as they are now
    </button>
  )
  return (
    <Dialog
      title={project ? `Review, and apply to ${parentPlanId ? 'its parent plan' : bare(project)}` : 'Apply this plan?'}
      size={project ? 'full' : undefined}
      action={{ label, isReady, run }}
      footer={value && hasChoices && <Destination asked={value.apply} defaultMessage={title} isFixed={isFixed} />}
    >
      <p class="muted">
        {project ? 'What is ticked is merged in wholly or not at all.' : 'It has no project, so no file changes.'}{' '}
        {ticked < paths.length && 'It is validated without the rest.'}
      </p>
      {props.move === 'retry' && props.canReload && <Option name="reload">Read the action again first</Option>}
      {isOutdated && (
        <Notice mark="constrained" aside={again}>
          The files have changed since this review was opened.
        </Notice>
      )}
      {!isOutdated && marked > 0 && (
        <Notice mark="constrained">
          Conflict markers are left in {plural(marked, 'file')}. Resolve them in {sandboxPath}
        </Notice>
      )}
      {problem && (
        <Notice mark="errored" aside={again}>
          {problem}
        </Notice>
      )}
      {project && shown && (
        <ChangeSet
          key={round}
          listing={shown.listing}
          caption="in all"
          conflicts={shown.conflicts}
          picks={{ leftOut, onChange: hasChoices && !isFixed ? setUnticked : undefined }}
        />
      )}
      {project && !shown && !problem && <Empty title="Comparing the files…" isBusy />}
    </Dialog>
  )
}
