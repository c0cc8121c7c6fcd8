import type { VNode } from 'preact'
import type { RollbackReport } from '../../../../index.ts'
import type { Detail } from '../../protocol.ts'
import { Dialog } from '../parts/dialog.tsx'
import { Counts, kindOf } from '../review/file.tsx'
import { list } from '../review/listing.ts'
import { post } from '../state/api.ts'
import { send } from '../state/moves.ts'
import { linkTo } from '../state/route.ts'
import { useRequest } from '../state/use-request.ts'
import { plural } from '../words.ts'
import { Option } from './carry-on.tsx'

const MAX_LISTED = 200

const undoIn = (form: FormData): object => (form.has('skip') ? { undo: false } : {})

/** Those of children are in their own journals. */
export function mayHaveUndos({ view, events }: Detail): boolean {
  return view.childPlans.length > 0 || events.some(({ type }) => type === 'step.undoable')
}

function Waiting({ problem }: { problem?: string }): VNode {
  return <p class={problem ? 'problem' : 'muted'}>{problem ?? 'Working out what would change…'}</p>
}

function Listed({ heading, items }: { heading: string; items: VNode[] }): VNode | null {
  if (items.length === 0) return null
  return (
    <section>
      <h3>{heading}</h3>
      <ul class="files">
        {items.slice(0, MAX_LISTED).map((item) => (
          <li>{item}</li>
        ))}
        {items.length > MAX_LISTED && (
          <li class="muted">and {(items.length - MAX_LISTED).toLocaleString('en')} more</li>
        )}
      </ul>
    </section>
  )
}

export function CancelDialog({ detail }: { detail: Detail }): VNode {
  const { view } = detail
  const { value, problem } = useRequest((signal) => list(view.planId, {}, signal), [])
  const hasUndos = mayHaveUndos(detail)
  const run = (form: FormData): Promise<unknown> => send(view.planId, 'cancel', undoIn(form))
  return (
    <Dialog title="Cancel this plan for good?" action={{ label: 'Cancel the plan', isDangerous: true, run }}>
      <p>
        Running work stops, {hasUndos && 'any step that has an undo is undone, '}and the sandbox is removed. The project
        stays as it is.
      </p>
      {value ? (
        <Listed
          heading="These changes will not be applied"
          items={value.files.map((file) => (
            <>
              <code>{file.path}</code> <Counts {...file} /> <span class="tag">{kindOf(file)}</span>
            </>
          ))}
        />
      ) : (
        <Waiting problem={problem} />
      )}
      {hasUndos && <Option name="skip">Skip the undos</Option>}
    </Dialog>
  )
}

/** The steps that are superseded now, and that lie on the way to the checkpoint. */
function stepsRegained({ events, superseded }: Detail, checkpointId: string): string[] {
  const made = new Map(
    events.flatMap((event) => (event.type === 'checkpoint.created' ? [[event.checkpointId, event]] : [])),
  )
  const [names, gone]: [string[], Set<string>] = [[], new Set(superseded)]
  for (let at = made.get(checkpointId); at && gone.has(at.checkpointId); at = made.get(at.parentId ?? '')) {
    if (at.kind === 'step') names.unshift(at.label)
  }
  return names
}

/** Whether the steps that hold now were edited after the checkpoint. */
function dropsEdit({ events, superseded }: Detail, checkpointId: string): boolean {
  const made = events.findIndex((event) => event.type === 'checkpoint.created' && event.checkpointId === checkpointId)
  return events
    .slice(made)
    .some(
      (event) =>
        event.type === 'decision.created' &&
        event.decisionType === 'user_intervention' &&
        event.chosenOption === 'edit' &&
        !superseded.includes(event.decisionId),
    )
}

function Steps({ heading, names }: { heading: string; names: string[] }): VNode | null {
  if (names.length === 0) return null
  return (
    <section>
      <h3>
        {heading} {plural(names.length, 'step')}
      </h3>
      <p>
        {names.slice(0, MAX_LISTED).join(', ')}
        {names.length > MAX_LISTED && ', …'}
      </p>
    </section>
  )
}

interface Target {
  detail: Detail
  checkpointId: string
  /** What the timeline calls it. */
  label: string
}

type Rehearsal = RollbackReport & Pick<Detail['view'], 'activity'>

function Impact({ detail, checkpointId, label, report }: Target & { report: Rehearsal }): VNode {
  const { changesReverted, impact, undos, activity } = report
  const running = activity === 'stepping' && detail.events.findLast((event) => event.type === 'step.started')?.name
  return (
    <>
      <p>
        Files and state become as they were at <strong>{label}</strong>. What they are now is kept
        {undos.length > 0
          ? ', but no rollback leads forward over a step whose undo has run.'
          : ', so this can be undone.'}
      </p>
      {running && (
        <p class="caution">
          The step <strong>{running}</strong> is running, and will be stopped. What it has written is among the files
          below.
        </p>
      )}
      {dropsEdit(detail, checkpointId) && (
        <p class="caution">
          The steps have been edited since. That edit is set aside, and the earlier steps come back.
        </p>
      )}
      <Steps heading="Takes back" names={impact.stepsUndone} />
      <Steps heading="Brings back" names={stepsRegained(detail, checkpointId)} />
      <Listed
        heading={`Runs ${plural(undos.length, 'undo')} outside the sandbox`}
        items={undos.map(({ step, command, actor, calls }) => (
          <>
            <strong>{step}</strong> <pre>{command ?? `the undo of ${actor}`}</pre>{' '}
            {calls > 0 && <span class="tag">{plural(calls, 'call')}</span>}
          </>
        ))}
      />
      {undos.length > 0 && <Option name="skip">Skip the undos</Option>}
      <Listed
        heading={`Changes ${plural(changesReverted.length, 'file')} in the sandbox`}
        items={changesReverted.map(({ file, action }) => (
          <>
            <code>{file}</code> <span class="tag">{action}</span>
          </>
        ))}
      />
      {changesReverted.length === 0 && <h3>Changes no file in the sandbox</h3>}
    </>
  )
}

export function RollbackDialog(target: Target): VNode {
  const { detail, checkpointId } = target
  const { planId } = detail.view
  const { value, problem } = useRequest(
    () => post<Rehearsal>(`plans/${planId}/rollback`, { checkpointId, dryRun: true }),
    [],
  )
  const run = (form: FormData): Promise<unknown> => send(planId, 'rollback', { checkpointId, ...undoIn(form) })
  const label = detail.superseded.includes(checkpointId) ? 'Roll forward' : 'Roll back'
  return (
    <Dialog title={`${label} to this checkpoint?`} action={{ label, isReady: Boolean(value), run }}>
      {value ? <Impact {...target} report={value} /> : <Waiting problem={problem} />}
    </Dialog>
  )
}

export function UndoDialog({ planId, hasUndos }: { planId: string; hasUndos: boolean }): VNode {
  async function run(form: FormData): Promise<void> {
    const made = await send(planId, 'undo', { ...undoIn(form), validate: form.has('lenient') ? false : undefined })
    await send(`${made.planId}`, 'execute', { mayApply: false })
    location.hash = linkTo(`${made.planId}`)
  }
  return (
    <Dialog title="Undo this plan?" action={{ label: 'Prepare the undo', run }}>
      <p>
        A new plan takes out what this one applied, and keeps whatever has changed since. The project stays as it is
        until you have reviewed and applied that plan.{' '}
        {hasUndos && 'The undos of its steps are listed, and wait for your approval.'}
      </p>
      {hasUndos && <Option name="skip">Take back only the files</Option>}
      <Option name="lenient">Let validations warn and not fail, if only this plan made them pass</Option>
    </Dialog>
  )
}
