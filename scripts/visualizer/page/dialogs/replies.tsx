import type { VNode } from 'preact'
import type { PlanView } from '../../../../index.ts'
import { Dialog } from '../parts/dialog.tsx'
import { Mistake } from '../state/api.ts'
import { send } from '../state/moves.ts'
import { AppliesUnasked, untilReview } from './carry-on.tsx'

// Each has the plan as it was when the person began to write, and so replies to the request that was open then.

export function PromptDialog({ view }: { view: PlanView }): VNode {
  const { question, requestId } = view.waitingFor ?? {}
  const request = question ? requestId : undefined
  const run = (form: FormData): Promise<unknown> =>
    send(view.planId, 'prompt', {
      text: form.get('text'),
      request,
      ...(form.has('run') && { run: true, ...untilReview(view) }),
    })
  return (
    <Dialog title={question ? 'Answer the plan' : 'Give guidance'} action={{ label: 'Send', run }}>
      <label class="field">
        {question ?? 'The plan’s actors see this from now on.'}
        <textarea name="text" rows={4} required />
      </label>
      {view.phase !== 'apply' && view.state !== 'processing' && (
        <>
          <label class="check">
            <input type="checkbox" name="run" defaultChecked={Boolean(question)} /> Then go on with the work
          </label>
          <AppliesUnasked view={view} />
        </>
      )}
    </Dialog>
  )
}

export function RejectDialog({ view, what, isHeld }: { view: PlanView; what: string; isHeld: boolean }): VNode {
  const request = view.waitingFor?.requestId
  const run = (form: FormData): Promise<unknown> =>
    send(view.planId, 'reject', { request, reason: form.get('reason') || undefined, ...untilReview(view) })
  return (
    <Dialog title={`Reject “${what}”?`} action={{ label: 'Reject', isDangerous: true, run }}>
      <p>
        {isHeld ? 'The step is dropped for good, and the plan waits for you.' : 'The step is told so, and goes on.'}
      </p>
      <label class="field">
        Why? You may leave this empty.
        <textarea name="reason" rows={3} />
      </label>
    </Dialog>
  )
}

function keepDigits(_key: string, value: unknown): unknown {
  if (typeof value !== 'number' || Math.abs(value) <= Number.MAX_SAFE_INTEGER) return value
  throw new Mistake('A number in the payload is so long that it would lose digits. Quote it.')
}

function parsePayload(text: string): unknown {
  try {
    return text.trim() === '' ? null : JSON.parse(text, keepDigits)
  } catch (error) {
    throw error instanceof Mistake ? error : new Mistake(`The payload is not JSON: ${(error as Error).message}`)
  }
}

export function SignalDialog({ view }: { view: PlanView }): VNode {
  const { planId, waitingFor, timestamps } = view
  const name = waitingFor?.signal
  // If the answer is lost and it is sent again, it still counts once.
  const id = `visualizer ${timestamps.updatedAt}`
  const run = async (form: FormData): Promise<unknown> =>
    send(planId, 'signal', {
      name,
      payload: parsePayload(form.get('payload') as string),
      id,
      run: form.has('run'),
      ...untilReview(view),
    })
  return (
    <Dialog title={`Send the signal “${name}”`} action={{ label: 'Send', run }}>
      <label class="field">
        Its payload, as JSON. You may leave this empty.
        <textarea name="payload" class="mono" rows={4} spellcheck={false} />
      </label>
      <label class="check">
        <input type="checkbox" name="run" defaultChecked /> Then go on with the work
      </label>
    </Dialog>
  )
}
