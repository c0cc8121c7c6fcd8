import type { VNode } from 'preact'
import { useState } from 'preact/hooks'
import type { Move, PlanView, RollbackReport } from '../../../../index.ts'
import type { Changes } from '../../protocol.ts'
import { Dialog } from '../parts/dialog.tsx'
import { Patch } from '../parts/patch.tsx'
import { get, post } from '../state/api.ts'
import { useRequest } from '../state/use-request.ts'
import { bare, plural } from '../words.ts'

export type Send = (move: Move | 'approve', body?: object) => void

export interface Asking {
  view: PlanView
  send: Send
  onClose: () => void
}

const MAX_LISTED = 200

function Waiting({ problem }: { problem?: string }): VNode {
  return <p class={problem ? 'problem' : 'muted'}>{problem ?? 'Working out what would change…'}</p>
}

function Repeats({ view }: { view: PlanView }): VNode {
  return (
    <p>
      {view.phase === 'apply'
        ? 'The plan goes on to write its changes to the project.'
        : 'Finished steps do not run again, but the work that stopped does.'}{' '}
      What that did outside the sandbox may happen twice.
    </p>
  )
}

export function RetryDialog({ view, send, onClose }: Asking): VNode {
  const run = (form: FormData): void => send('retry', { reload: form.has('reload') })
  return (
    <Dialog title="Retry this plan?" onClose={onClose} action={{ label: 'Retry', isReady: true, run }}>
      <Repeats view={view} />
      <label class="check">
        <input type="checkbox" name="reload" /> Read the action again first, to take in what you have mended
      </label>
    </Dialog>
  )
}

export function ResumeDialog({ view, send, onClose }: Asking): VNode {
  return (
    <Dialog
      title="Resume this plan?"
      onClose={onClose}
      action={{ label: 'Resume', isReady: true, run: () => send('resume') }}
    >
      <Repeats view={view} />
    </Dialog>
  )
}

export function PromptDialog({ view, send, onClose }: Asking): VNode {
  // The answer is to the question that was open when the person began to write.
  const [asked] = useState(view.waitingFor)
  const question = asked?.question
  const request = question ? asked.requestId : undefined
  const run = (form: FormData): void => send('prompt', { text: form.get('text'), run: form.has('run'), request })
  return (
    <Dialog
      title={question ? 'Answer the plan' : 'Give guidance'}
      onClose={onClose}
      action={{ label: 'Send', isReady: true, run }}
    >
      <label class="field">
        {question ?? 'The plan’s actors see this from now on.'}
        <textarea name="text" rows={4} required />
      </label>
      <label class="check">
        <input type="checkbox" name="run" defaultChecked={Boolean(question)} /> Then go on with the work
      </label>
    </Dialog>
  )
}

export function CancelDialog({ view, send, onClose }: Asking): VNode {
  const { value, problem } = useRequest((signal) => get<Changes>(`plans/${view.planId}/diff`, signal), [])
  const action = { label: 'Cancel the plan', isReady: true, isDangerous: true, run: () => send('cancel') }
  return (
    <Dialog title="Cancel this plan for good?" onClose={onClose} action={action}>
      <p>
        Running work stops, any step that has an undo is undone, and the sandbox is removed. The project stays as it is.
        {Boolean(value?.files.length) && ' These changes will not be applied:'}
      </p>
      {value ? <Patch changes={value} isFolded /> : <Waiting problem={problem} />}
    </Dialog>
  )
}

export function ApplyDialog({ view, send, onClose }: Asking): VNode {
  const { planId, project, parentPlanId, lastCheckpointId } = view
  const { value, problem } = useRequest(async (signal) => {
    const diff = (query: string): Promise<Changes> => get(`plans/${planId}/diff${query}`, signal)
    const [all, unsaved] = await Promise.all([diff(''), diff(`?from=${lastCheckpointId}`)])
    // What is applied must be what was shown. Edits made by hand are in no checkpoint yet, so none can vouch for them.
    return { all, expectCheckpoint: project && unsaved.files.length === 0 ? lastCheckpointId : undefined }
  }, [])
  const run = (): void => send('apply', { expectCheckpoint: value?.expectCheckpoint })
  const count = value?.all.files.length ?? 0
  const target = parentPlanId ? 'the parent plan' : project && bare(project)
  return (
    <Dialog
      title={target ? `Apply to ${target}?` : 'Apply this plan?'}
      onClose={onClose}
      action={{ label: 'Apply', isReady: Boolean(value), run }}
    >
      {value ? (
        <>
          <p>
            {count > 0
              ? `The changes to ${plural(count, 'file')} are merged in, wholly or not at all.`
              : 'No file changes.'}{' '}
            There is no rollback after this.
          </p>
          <Patch changes={value.all} isFolded={count > 3} />
        </>
      ) : (
        <Waiting problem={problem} />
      )}
    </Dialog>
  )
}

function Impact({ report: { rollbackSummary, changesReverted, impact, undos } }: { report: RollbackReport }): VNode {
  const { stepsUndone } = impact
  return (
    <>
      <p>
        Files and state go back to <strong>{rollbackSummary.label}</strong>. What came after is kept as a superseded
        branch
        {undos.length > 0
          ? ', but no rollback leads forward over a step whose undo has run.'
          : ', so this can be undone.'}
      </p>
      <h3>{stepsUndone.length > 0 ? `Undoes ${plural(stepsUndone.length, 'step')}` : 'Undoes no step'}</h3>
      {stepsUndone.length > 0 && <p>{stepsUndone.slice(0, MAX_LISTED).join(', ')}</p>}
      {undos.length > 0 && <h3>Runs {plural(undos.length, 'undo')} outside the sandbox</h3>}
      {undos.map(({ planId, step, command, actor }) => (
        <p key={`${planId} ${step}`}>
          <strong>{step}</strong>: <code>{command ?? actor}</code>
        </p>
      ))}
      <h3>Changes {changesReverted.length > 0 ? plural(changesReverted.length, 'file') : 'no file'} in the sandbox</h3>
      <ul class="files">
        {changesReverted.slice(0, MAX_LISTED).map(({ file, action }) => (
          <li key={file}>
            <code>{file}</code> <span class="tag">{action}</span>
          </li>
        ))}
      </ul>
    </>
  )
}

export function RollbackDialog({ view, checkpointId, send, onClose }: Asking & { checkpointId: string }): VNode {
  const rehearse = (): Promise<RollbackReport> => post(`plans/${view.planId}/rollback`, { checkpointId, dryRun: true })
  const { value, problem } = useRequest(rehearse, [])
  const action = { label: 'Roll back', isReady: Boolean(value), run: () => send('rollback', { checkpointId }) }
  return (
    <Dialog title="Roll back to this checkpoint?" onClose={onClose} action={action}>
      {value ? <Impact report={value} /> : <Waiting problem={problem} />}
    </Dialog>
  )
}
