import { useStore } from '@nanostores/preact'
import type { VNode } from 'preact'
import type { Detail } from '../../protocol.ts'
import { Icon } from '../parts/icon.tsx'
import { Notice } from '../parts/notice.tsx'
import { $notice } from '../state/moves.ts'
import { linkTo } from '../state/route.ts'
import { AppliedCard } from './applied.tsx'
import { MendCard } from './mend.tsx'
import { WaitCard } from './wait.tsx'

const MAX_CHILDREN = 40
const isDone = ({ state }: { state: string }): number => Number(state === 'applied' || state === 'cancelled')

/** Those that are still open come first. The list beside the page has them all. */
function Children({ view: { childPlans } }: Pick<Detail, 'view'>): VNode | null {
  if (childPlans.length === 0) return null
  const shown = childPlans.toSorted((a, b) => isDone(a) - isDone(b)).slice(0, MAX_CHILDREN)
  return (
    <nav class="children" aria-label="Children">
      <h3>Children</h3>
      {shown.map(({ planId, name, phase, state }) => (
        <a key={planId} href={linkTo(planId)} title={`${phase}/${state}`}>
          <Icon name={state} />
          {name} <span class="muted">{state === 'applied' ? 'merged' : state}</span>
        </a>
      ))}
      {childPlans.length > shown.length && <span class="muted">and {childPlans.length - shown.length} more</span>}
    </nav>
  )
}

export function Cards({ detail }: { detail: Detail }): VNode {
  const { view, held, blockers } = detail
  const notice = useStore($notice)
  const dismiss = (
    <button type="button" class="small" onClick={() => $notice.set(null)}>
      Dismiss
    </button>
  )
  const isChildsFailure = blockers.some((child) => child.view.errorMessage !== null)
  return (
    <div class="cards">
      {notice && (
        <Notice mark={notice.mark} aside={dismiss}>
          {notice.text}
        </Notice>
      )}
      <WaitCard view={view} held={held} />
      {!isChildsFailure && <MendCard view={view} />}
      <AppliedCard detail={detail} />
      <Children view={view} />
      {blockers.map(({ name, ...child }, place) => {
        const { planId, errorMessage } = child.view
        const owner = (
          <a class="owner" href={linkTo(planId)}>
            {name}
          </a>
        )
        if (errorMessage !== null) return <MendCard key={planId} view={child.view} owner={owner} />
        return <WaitCard key={planId} {...child} owner={owner} place={place} />
      })}
    </div>
  )
}
