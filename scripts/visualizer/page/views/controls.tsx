import type { VNode } from 'preact'
import { useState } from 'preact/hooks'
import type { Move } from '../../../../index.ts'
import type { Detail } from '../../protocol.ts'
import {
  ApplyDialog,
  type Asking,
  CancelDialog,
  PromptDialog,
  RetryDialog,
  ResumeDialog,
  type Send,
} from './confirmations.tsx'

interface Control {
  move: Move | 'approve'
  label: string
  body?: object
  /** What is shown first. */
  Ask?: (props: Asking) => VNode
}

function groupsOf({ view, recoveryHints }: Detail): Control[][] {
  const { waitingFor, substate, errorMessage } = view
  const isSyncAdvised = recoveryHints.some(({ action }) => action === 'sync')
  const onward: Control =
    waitingFor?.reason === 'approval'
      ? { move: 'approve', label: 'Approve', body: { request: waitingFor.requestId } }
      : {
          move: 'resume',
          label: 'Resume',
          Ask: errorMessage !== null || view.phase === 'apply' ? ResumeDialog : undefined,
        }
  return [
    [
      { move: 'prompt', label: waitingFor?.question ? 'Answer' : 'Prompt', Ask: PromptDialog },
      { move: 'cancel', label: 'Cancel', Ask: CancelDialog },
      ...(isSyncAdvised ? [{ move: 'sync', label: 'Sync' } as const] : []),
    ],
    [
      { move: 'execute', label: 'Execute' },
      {
        move: 'pause',
        ...(substate === 'finishing' ? { label: 'Stop now', body: { now: true } } : { label: 'Pause' }),
      },
      onward,
      { move: 'retry', label: 'Retry', Ask: RetryDialog },
      { move: 'apply', label: 'Apply', Ask: ApplyDialog },
    ],
  ]
}

/** Which of them are enabled is the library's word alone. */
export function Controls({ detail, send }: { detail: Detail; send: Send }): VNode {
  const [asking, setAsking] = useState<Control | null>(null)
  const { moves, view } = detail
  // The first command that the library suggests for a plan that waits, as in `planchart plan retry ID`.
  const likeliest = view.waitingFor && view.nextCommands[0]?.split(' ')[2]
  return (
    <div class="controls" role="group" aria-label="Controls">
      {groupsOf(detail).map((group, index) => (
        <div key={index}>
          {group.map((control) => (
            <button
              type="button"
              key={control.move}
              class={control.move === likeliest || control.move === 'approve' ? 'primary' : undefined}
              disabled={control.move !== 'approve' && !moves[control.move]}
              onClick={() => (control.Ask ? setAsking(control) : send(control.move, control.body))}
            >
              {control.label}
            </button>
          ))}
        </div>
      ))}
      {asking?.Ask && <asking.Ask view={view} send={send} onClose={() => setAsking(null)} />}
    </div>
  )
}
