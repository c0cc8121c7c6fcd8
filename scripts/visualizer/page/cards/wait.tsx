import type { VNode } from 'preact'
import { useEffect, useRef, useState } from 'preact/hooks'
import type { Json } from '../../../../index.ts'
import type { Subject } from '../../protocol.ts'
import { AppliesUnasked, untilReview } from '../dialogs/carry-on.tsx'
import { PromptDialog, RejectDialog, SignalDialog } from '../dialogs/replies.tsx'
import { Control } from '../parts/control.tsx'
import { Value } from '../parts/value.tsx'
import { send } from '../state/moves.ts'
import { fromNow, moment } from '../words.ts'
import { Card } from './card.tsx'

/** A click that comes sooner than this after one request has taken the place of another was meant for the one before. */
const READING_MS = 800
const TICK_MS = 5000

/** `place` is its position among the cards of children. */
type Props = Subject & { owner?: VNode; place?: number }

/** The first request that is shown may be answered at once. A later one, or one that has moved, must be in sight for a moment. */
function useIsRead(requestId: string | null | undefined, place = 0): boolean {
  const shown = requestId && `${requestId} ${place}`
  const first = useRef(shown)
  const [read, setRead] = useState(shown)
  first.current ??= shown
  useEffect(() => {
    const timer = setTimeout(() => setRead(shown), READING_MS)
    return () => clearTimeout(timer)
  }, [shown])
  return shown === first.current || shown === read
}

/** A held step's name is in the heading, and that it needs approval goes without saying. */
function detailsOf({ view, held }: Subject): Json {
  const details = view.waitingFor?.details ?? null
  if (!held || held.call !== undefined) return details
  if (details === null) return held.run ?? held.prompt
  const { name: _, approval: __, ...rest } = details as Record<string, Json>
  return { ...rest, ...(held.from && { from: held.from }) }
}

function Approval({ view, held, owner, isRead }: Props & { isRead: boolean }): VNode {
  const [isSent, setSent] = useState(false)
  const [what, details] = [held?.call ?? held?.name ?? '', detailsOf({ view, held })]
  const approve = (): Promise<unknown> =>
    send(view.planId, 'approve', { request: view.waitingFor?.requestId, ...untilReview(view) }).then(() =>
      setSent(true),
    )
  return (
    <Card
      mark="approval"
      owner={owner}
      heading={`Step ${(held?.index ?? 0) + 1}, ${held?.name}, waits for your approval${held?.call ? ` of “${what}”` : ''}`}
      actions={
        <>
          <Control isDisabled={!isRead || isSent} ask={<RejectDialog view={view} what={what} isHeld={!held?.call} />}>
            Reject
          </Control>
          <Control class="primary" isDisabled={!isRead || isSent} run={approve}>
            Approve
          </Control>
        </>
      }
    >
      {details !== null && (
        <div class="details">
          <Value value={details} />
        </div>
      )}
      <AppliesUnasked view={view} />
    </Card>
  )
}

function Wait({ view, held, owner }: Props): VNode {
  const [now, setNow] = useState(Date.now())
  useEffect(() => {
    const timer = setInterval(() => setNow(Date.now()), TICK_MS)
    return () => clearInterval(timer)
  }, [])
  const { signal, until } = view.waitingFor ?? {}
  const isDue = until ? Date.parse(until) <= now : false
  const name = held?.call && held.call !== held.name ? ` in “${held.call}”` : ''
  const wake = (): Promise<unknown> => send(view.planId, 'resume', { now: !isDue, ...untilReview(view) })
  const action =
    signal && !isDue ? (
      <Control ask={<SignalDialog view={view} />}>Send the signal</Control>
    ) : (
      <Control run={wake}>{isDue ? 'Resume' : 'Wake now'}</Control>
    )
  return (
    <Card
      mark={signal ? 'signal' : 'queued'}
      owner={owner}
      heading={`Step ${(held?.index ?? 0) + 1}, ${held?.name}, ${signal ? `waits for the signal “${signal}”` : `sleeps${name}`}`}
      actions={view.state === 'paused' && action}
    >
      <p class="muted">
        {until ? `Until ${moment(until)}, ${fromNow(until, now)}.` : 'It has no time limit.'}
        {isDue && view.state === 'paused' && ' Nothing that serves plans has carried it on yet.'}
      </p>
      <AppliesUnasked view={view} />
    </Card>
  )
}

/** What a plan waits for, with the controls that end the wait. */
export function WaitCard(props: Props): VNode | null {
  const { view, owner } = props
  const { reason, question, requestId } = view.waitingFor ?? {}
  const isRead = useIsRead(requestId, props.place)
  if (reason === 'approval') return <Approval key={requestId} {...props} isRead={isRead} />
  if (reason === 'timer' || reason === 'signal') return <Wait {...props} />
  if (reason === 'shutdown')
    return <Card mark="paused" owner={owner} heading="It paused because the process that ran it stopped" />
  if (!question) return null
  const answer = (
    <Control class="primary" ask={<PromptDialog view={view} />}>
      Answer
    </Control>
  )
  return (
    <Card mark="question" owner={owner} heading="It has a question" actions={answer}>
      <p class="text">{question}</p>
    </Card>
  )
}
