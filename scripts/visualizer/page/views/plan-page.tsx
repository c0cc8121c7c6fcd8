import { useStore } from '@nanostores/preact'
import type { VNode } from 'preact'
import { useMemo } from 'preact/hooks'
import type { PlanView } from '../../../../index.ts'
import { traceOf } from '../../chart/trace.ts'
import type { Detail } from '../../protocol.ts'
import { Cards } from '../cards/index.tsx'
import { Panels } from '../panels/index.tsx'
import { Empty } from '../parts/empty.tsx'
import { StateBadge } from '../parts/icon.tsx'
import { Stage } from '../parts/stage.tsx'
import { momentsOf } from '../state/moments.ts'
import { $momentId } from '../state/moves.ts'
import { planStore } from '../state/plan.ts'
import { $rows } from '../state/plans.ts'
import { linkTo } from '../state/route.ts'
import { useTitle } from '../state/use-title.ts'
import { bare, plural, short } from '../words.ts'
import { Controls } from './controls.tsx'
import { Timeline } from './timeline.tsx'

function Heading({ view }: { view: PlanView }): VNode {
  const { planId, title, action, project, parentPlanId, attempt, totalSteps, lastCompletedStep, labels } = view
  const parent = useStore($rows).get(parentPlanId ?? '')
  return (
    <div>
      <div class="title">
        <h1 title={title}>{bare(title)}</h1>
        <StateBadge phase={view.phase} state={view.state} activity={view.activity} />
      </div>
      <p class="facts">
        <span>{bare(action)}</span>
        {project && <span>in {bare(project)}</span>}
        {totalSteps > 0 && <span>{`${lastCompletedStep + 1} of ${plural(totalSteps, 'step')}`}</span>}
        {attempt > 1 && <span>attempt {attempt}</span>}
        {parentPlanId && (
          <span>
            child of <a href={linkTo(parentPlanId)}>{parent ? bare(parent.title) : short(parentPlanId)}</a>
          </span>
        )}
        {view.undoOf && (
          <span>
            undoes <a href={linkTo(view.undoOf)}>{short(view.undoOf)}</a>
          </span>
        )}
        {Object.entries(labels).map((label) => (
          <span key={label[0]}>{label.join('=')}</span>
        ))}
        <code>{planId}</code>
      </p>
    </div>
  )
}

function Plan({ detail }: { detail: Detail }): VNode {
  const { view, moves, events } = detail
  const moments = useMemo(() => momentsOf(detail), [detail])
  const momentId = useStore($momentId)
  const moment = moments.find(({ id }) => id === momentId)
  const trace = moment ? traceOf(events.filter(({ sequence }) => sequence <= moment.sequence)) : traceOf(events, view)
  useTitle(bare(view.title), view.state)

  return (
    <>
      <header class="masthead">
        <Heading view={view} />
        <Controls detail={detail} />
      </header>
      <Cards detail={detail} />
      <Stage
        trace={trace}
        substate={moment ? null : view.substate}
        activity={moment ? null : view.activity}
        legal={moment ? [] : Object.values(moves)}
      />
      <div class="panes">
        <Timeline detail={detail} moments={moments} moment={moment} />
        <Panels detail={detail} moment={moment} />
      </div>
    </>
  )
}

export function PlanPage({ planId }: { planId: string }): VNode | null {
  const { detail, problem } = useStore(useMemo(() => planStore(planId), [planId]))
  if (detail) return <Plan detail={detail} />
  return problem ? <Empty title="This plan cannot be shown">{problem}</Empty> : null
}
