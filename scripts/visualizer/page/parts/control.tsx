import { useStore } from '@nanostores/preact'
import type { ComponentChildren, VNode } from 'preact'
import { useState } from 'preact/hooks'
import { messageOf } from '../state/api.ts'
import { $dialog, $notice } from '../state/moves.ts'
import { $isLost } from '../state/plans.ts'

interface Props {
  children: ComponentChildren
  class?: string
  isDisabled?: boolean
  /** Either makes a move at once, or opens a dialog that does. */
  run?: () => Promise<unknown>
  ask?: VNode
}

/** A button that moves a plan. It is disabled while its request is pending, and while the server is lost. */
export function Control({ children, class: className, isDisabled, run, ask }: Props): VNode {
  const [isPending, setPending] = useState(false)
  const isLost = useStore($isLost)

  function press({ detail: clicks }: MouseEvent): void {
    // The second click of a double click may land on whatever the first has brought.
    if (clicks > 1) return
    if (ask) return $dialog.set(ask)
    setPending(true)
    run?.()
      .catch((error) => $notice.set({ mark: 'errored', text: messageOf(error) }))
      .finally(() => setPending(false))
  }

  return (
    <button
      type="button"
      class={className}
      disabled={isDisabled || isPending || isLost}
      aria-busy={isPending}
      onClick={press}
    >
      {children}
    </button>
  )
}
