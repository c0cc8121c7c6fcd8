import type { VNode } from 'preact'
import { useState } from 'preact/hooks'
import type { ApplyOptions } from '../../../../index.ts'

const FLAGS = { commitPerStep: 'One per step', verify: 'Run hooks', push: 'Push' }
const FLAG_NAMES = Object.keys(FLAGS) as (keyof typeof FLAGS)[]

function wayOf({ noCommit, branch }: ApplyOptions): string {
  return noCommit ? 'no-commit' : branch === undefined ? 'commit' : 'branch'
}

interface Props {
  /** How the plan was last asked to apply. */
  asked: ApplyOptions
  defaultMessage: string
  isFixed: boolean
}

/** The fields that say where the changes go. */
export function Destination({ asked, defaultMessage, isFixed }: Props): VNode {
  const [way, setWay] = useState(wayOf(asked))
  return (
    <fieldset class="destination" disabled={isFixed}>
      <select
        name="way"
        aria-label="How to apply"
        value={way}
        onChange={({ currentTarget }) => setWay(currentTarget.value)}
      >
        <option value="commit">Commit</option>
        <option value="branch">Commit to a new branch</option>
        <option value="no-commit">Leave uncommitted</option>
      </select>
      {way === 'branch' && (
        <input name="branch" aria-label="Branch" placeholder="Branch" defaultValue={asked.branch} required />
      )}
      {way !== 'no-commit' && (
        <>
          <textarea
            name="message"
            aria-label="Commit message"
            rows={1}
            placeholder={defaultMessage}
            defaultValue={asked.message}
          />
          {FLAG_NAMES.map((name) => (
            <label key={name} class="check">
              <input type="checkbox" name={name} defaultChecked={asked[name]} /> {FLAGS[name]}
            </label>
          ))}
        </>
      )}
    </fieldset>
  )
}

/** Undefined if the form has no such fields, or they are fixed. */
export function destinationIn(form: FormData): ApplyOptions | undefined {
  if (!form.has('way')) return undefined
  const [branch, message] = ['branch', 'message'].map((name) => (form.get(name) as string | null) || undefined)
  const flags = FLAG_NAMES.filter((name) => form.has(name)).map((name) => [name, true])
  return { noCommit: form.get('way') === 'no-commit' || undefined, branch, message, ...Object.fromEntries(flags) }
}

export function isSameDestination(a: ApplyOptions, b: ApplyOptions): boolean {
  return (['noCommit', 'branch', 'message', ...FLAG_NAMES] as const).every((name) => a[name] === b[name])
}
