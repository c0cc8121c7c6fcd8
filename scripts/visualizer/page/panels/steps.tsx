import type { VNode } from 'preact'
import type { Json } from '../../../../index.ts'
import type { Detail, Steps } from '../../protocol.ts'
import { Control } from '../parts/control.tsx'
import { Dialog } from '../parts/dialog.tsx'
import { Empty } from '../parts/empty.tsx'
import { Icon } from '../parts/icon.tsx'
import { Value } from '../parts/value.tsx'
import { get } from '../state/api.ts'
import { send } from '../state/moves.ts'
import { useRequest } from '../state/use-request.ts'
import { plural } from '../words.ts'

/** The edit counts only for the steps that it began from. */
function EditDialog({ planId, steps: { text, digest } }: { planId: string; steps: Steps }): VNode {
  const run = (form: FormData): Promise<unknown> => send(planId, 'edit', { steps: form.get('steps'), expect: digest })
  return (
    <Dialog title="Edit the steps" size="wide" action={{ label: 'Save', run }}>
      <label class="field">
        Those that are still to run, in YAML as an action file has them. Saving starts no work.
        <textarea name="steps" class="mono" rows={16} spellcheck={false} defaultValue={text} required />
      </label>
    </Dialog>
  )
}

export function StepsPanel({ detail: { view, moves, events } }: { detail: Detail }): VNode | null {
  const { planId, lastCompletedStep, totalSteps } = view
  const planned = events.findLast(({ type }) => type === 'steps.planned')?.sequence
  const { value, problem } = useRequest(
    (signal) => get<Steps>(`plans/${planId}/steps`, signal),
    [planned, lastCompletedStep, totalSteps],
  )
  if (problem) return <Empty title="The steps cannot be shown">{problem}</Empty>
  if (!value) return null
  const { finished, lastFinished, next, total } = value
  if (total === 0 && !moves.edit) return <Empty title="It has no steps yet" />
  return (
    <>
      <div class="panel-bar">
        <span class="muted">
          {finished} of {plural(total, 'step')} finished
        </span>
        {moves.edit && (
          <Control class="small" ask={<EditDialog planId={planId} steps={value} />}>
            Edit the steps
          </Control>
        )}
      </div>
      <ol class="steps">
        {lastFinished.map((name) => (
          <li key={name}>
            <Icon name="complete" /> <strong>{name}</strong>
          </li>
        ))}
        {next.map(({ name, ...rest }, index) => (
          <li key={name}>
            <Icon name={index === 0 && view.activity === 'stepping' ? 'processing' : 'queued'} />{' '}
            <strong>{name}</strong>
            {Object.keys(rest).length > 0 && <Value value={rest as Json} />}
          </li>
        ))}
        {finished + next.length < total && <li class="muted">…</li>}
      </ol>
    </>
  )
}
