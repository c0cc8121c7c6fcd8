import { useStore } from '@nanostores/preact'
import type { ComponentChildren, VNode } from 'preact'
import { useEffect, useMemo, useState } from 'preact/hooks'
import type { PlanView } from '../../../../index.ts'
import { traceOf } from '../../chart/trace.ts'
import type { Detail } from '../../protocol.ts'
import { Panels } from '../panels/index.tsx'
import { Chart } from '../parts/chart.tsx'
import { Empty } from '../parts/empty.tsx'
import { Icon, StateBadge } from '../parts/icon.tsx'
import { messageOf, post } from '../state/api.ts'
import { momentsOf } from '../state/moments.ts'
import { planStore } from '../state/plan.ts'
import { linkTo } from '../state/route.ts'
import { bare, short } from '../words.ts'
import { RollbackDialog, type Send } from './confirmations.tsx'
import { Controls } from './controls.tsx'
import { Timeline } from './timeline.tsx'

function waitOf({ view: { waitingFor }, held, events }: Detail): ComponentChildren {
  if (waitingFor?.question) return `It asks: ${waitingFor.question}`
  if (waitingFor?.reason === 'shutdown') return 'It paused because the process that ran it stopped.'
  const until = waitingFor?.until ? ` until ${new Date(waitingFor.until).toLocaleString()}` : ''
  if (waitingFor?.reason === 'timer') return `It sleeps${until}.`
  if (waitingFor?.reason === 'signal') return `It waits for the signal "${waitingFor.signal}"${until}.`
  if (!held) return null
  const asked = events.findLast((event) => event.type === 'wait.opened')?.name
  const details = waitingFor?.details ?? held.run ?? held.prompt
  return (
    <>
      Step {held.index + 1}, <strong>{held.name}</strong>, waits for your approval
      {asked && (
        <>
          {' '}
          of <strong>{asked}</strong>
        </>
      )}
      {details === null ? '.' : ':'}
      {details !== null && (
        <code class="details">{typeof details === 'string' ? details : JSON.stringify(details, null, 2)}</code>
      )}
    </>
  )
}

function Heading({ view }: { view: PlanView }): VNode {
  const { planId, action, project, parentPlanId, attempt, totalSteps, lastCompletedStep, labels } = view
  return (
    <div>
      <div class="title">
        <h1>{bare(action)}</h1>
        <StateBadge phase={view.phase} state={view.state} activity={view.activity} />
      </div>
      <p class="facts">
        <code>{planId}</code>
        {project && <span>{bare(project)}</span>}
        {totalSteps > 0 && <span>{`${lastCompletedStep + 1} of ${totalSteps} steps`}</span>}
        {attempt > 1 && <span>attempt {attempt}</span>}
        {parentPlanId && (
          <span>
            child of <a href={linkTo(parentPlanId)}>{short(parentPlanId)}</a>
          </span>
        )}
        {Object.entries(labels).map((label) => (
          <span key={label[0]}>{label.join('=')}</span>
        ))}
      </p>
    </div>
  )
}

function Plan({ detail }: { detail: Detail }): VNode {
  const { view, moves, events } = detail
  const moments = useMemo(() => momentsOf(events, new Set(detail.superseded)), [detail])
  /** The index of the moment that is looked at, or null for now. */
  const [index, setIndex] = useState<number | null>(null)
  const [rollbackTo, setRollbackTo] = useState<string | null>(null)
  const [pending, setPending] = useState(0)
  const [problem, setProblem] = useState('')
  const moment = index === null ? undefined : moments[index]
  const trace = moment ? traceOf(events.filter(({ sequence }) => sequence <= moment.sequence)) : traceOf(events, view)
  const wait = waitOf(detail)
  useEffect(() => void (document.title = `${bare(view.action)} · ${view.state} · Planchart`), [view.state])

  const send: Send = (move, body = {}) => {
    setIndex(null)
    setProblem('')
    setPending((count) => count + 1)
    post(`plans/${view.planId}/${move}`, body)
      .catch((error) => setProblem(messageOf(error)))
      .finally(() => setPending((count) => count - 1))
  }

  return (
    <>
      <header class="masthead" aria-busy={pending > 0}>
        <Heading view={view} />
        <Controls detail={detail} send={send} />
      </header>
      {problem && (
        <p class="notice is-errored" role="alert">
          <Icon name="errored" />
          <span>{problem}</span>
          <button type="button" class="small" onClick={() => setProblem('')}>
            Dismiss
          </button>
        </p>
      )}
      {wait && (
        <p class="notice is-paused">
          <Icon name="paused" />
          <span>{wait}</span>
        </p>
      )}
      <Chart
        trace={trace}
        substate={moment ? null : view.substate}
        activity={moment ? null : view.activity}
        legal={moment ? [] : Object.values(moves)}
      />
      <div class="panes">
        <Timeline moments={moments} index={index} onScrub={setIndex} onRollback={moves.rollback && setRollbackTo} />
        <Panels detail={detail} moment={moment} />
      </div>
      {rollbackTo && (
        <RollbackDialog view={view} checkpointId={rollbackTo} send={send} onClose={() => setRollbackTo(null)} />
      )}
    </>
  )
}

export function PlanPage({ planId }: { planId: string }): VNode | null {
  const { detail, problem } = useStore(useMemo(() => planStore(planId), [planId]))
  if (detail) return <Plan detail={detail} />
  return problem ? <Empty title="This plan cannot be shown">{problem}</Empty> : null
}
