import { useStore } from '@nanostores/preact'
import type { VNode } from 'preact'
import type { Detail } from '../../protocol.ts'
import { mayHaveUndos, UndoDialog } from '../dialogs/going-back.tsx'
import { Control } from '../parts/control.tsx'
import { $rows } from '../state/plans.ts'
import { reviewOf } from '../state/review.ts'
import { linkTo } from '../state/route.ts'
import { plural, short } from '../words.ts'
import { Card } from './card.tsx'

/** What the apply that went through had to say. */
function warningsOf({ events }: Detail): string[] {
  const start = events.findLastIndex(({ type }) => type === 'preflight.checked')
  return events.slice(start).flatMap((event) => (event.type === 'plan.warning' ? [event.message] : []))
}

export function AppliedCard({ detail }: { detail: Detail }): VNode | null {
  const { planId, applied, parentPlanId, project, undoPlanId } = detail.view
  const { value: review } = useStore(reviewOf(planId).$review)
  const undoState = useStore($rows).get(undoPlanId ?? '')?.state
  const hasUndos = mayHaveUndos(detail)
  if (!applied || !(project || hasUndos)) return null
  const { filesChanged, filesLeftOut, commit, commits, branch, push } = applied
  const [files, warnings] = [plural(filesChanged, 'file'), warningsOf(detail)]
  const isLeft = filesChanged > 0 && !parentPlanId && !commit

  function heading(): VNode | string {
    if (filesChanged === 0) return 'No file changed, so there is no commit'
    if (parentPlanId) {
      return (
        <>
          {files} merged into <a href={linkTo(parentPlanId)}>its parent</a>
        </>
      )
    }
    if (!commit) return `${files} changed, and left uncommitted`
    return (
      <>
        {files} committed {commits ? `in ${commits} commits, up to` : 'as'}{' '}
        <code title={commit}>{commit.slice(0, 10)}</code> on {branch ? <code>{branch}</code> : 'a detached HEAD'}
      </>
    )
  }

  const isExplained = warnings.some((warning) => warning.includes('left uncommitted'))
  const why = review?.apply.noCommit ? 'It was asked to make no commit.' : 'The project is not a git repository.'
  const lines = [
    isLeft && review && !isExplained && why,
    filesLeftOut &&
      !warnings.some((each) => each.startsWith('Left out: ')) &&
      `${plural(filesLeftOut, 'file')} left out.`,
    push?.state === 'done' && `Pushed to ${push.remote}.`,
    push?.state === 'failed' &&
      !warnings.some((each) => each.includes(`${push.error}`)) &&
      `The push failed: ${push.error}`,
    ...warnings,
  ]
  const hasUndoPlan = undoPlanId && undoState && undoState !== 'cancelled'
  const isUndoable =
    !parentPlanId && (filesChanged > 0 || hasUndos) && (!hasUndoPlan || (undoState === 'applied' && hasUndos))
  const undo = isUndoable && <Control ask={<UndoDialog planId={planId} hasUndos={hasUndos} />}>Undo</Control>
  return (
    <Card mark="applied" heading={heading()} actions={undo}>
      {hasUndoPlan && (
        <p>
          {undoState === 'applied' ? 'It has been undone by' : 'It is being undone by'}{' '}
          <a href={linkTo(undoPlanId)}>plan {short(undoPlanId)}</a>.
        </p>
      )}
      {lines.filter(Boolean).map((line) => (
        <p key={line} class="muted text">
          {line}
        </p>
      ))}
    </Card>
  )
}
