import { useStore } from '@nanostores/preact'
import type { ComponentChildren, VNode } from 'preact'
import { useLayoutEffect, useRef, useState } from 'preact/hooks'
import { messageOf } from '../state/api.ts'
import { $dialog } from '../state/moves.ts'
import { $isLost } from '../state/plans.ts'
import { Notice } from './notice.tsx'

interface Props {
  title: string
  children: ComponentChildren
  /** Without it the dialog only informs. If it is refused, the dialog stays open as it is, and says why. */
  action?: { label: string; isReady?: boolean; isDangerous?: boolean; run: (form: FormData) => Promise<unknown> }
  /** What stands before the buttons. */
  footer?: ComponentChildren
  size?: 'wide' | 'full'
}

/** One slip onto Escape must not throw away what was written. The browser lets a second one through. */
function keepText(event: Event): void {
  const texts = (event.currentTarget as Element).querySelectorAll('textarea')
  if ([...texts].some(({ value, defaultValue }) => value !== defaultValue)) event.preventDefault()
}

/** The browser's own modal, which keeps the focus in, closes on Escape and gives the focus back. Show it in `$dialog`. */
export function Dialog({ title, children, action, footer, size }: Props): VNode {
  const dialog = useRef<HTMLDialogElement>(null)
  const [isPending, setPending] = useState(false)
  const [problem, setProblem] = useState('')
  const isLost = useStore($isLost)
  const isReady = action?.isReady !== false && !isPending && !isLost
  useLayoutEffect(() => dialog.current?.showModal(), [])

  async function submit(form: FormData): Promise<void> {
    setPending(true)
    setProblem('')
    try {
      await action?.run(form)
      dialog.current?.close()
    } catch (error) {
      setProblem(messageOf(error))
      setPending(false)
    }
  }

  return (
    <dialog ref={dialog} class={size} aria-label={title} onCancel={keepText} onClose={() => $dialog.set(null)}>
      <form
        aria-busy={isPending}
        onSubmit={(event) => {
          event.preventDefault()
          if (isReady) void submit(new FormData(event.currentTarget))
        }}
      >
        <h2>{title}</h2>
        <div class="content">{children}</div>
        {action && (isLost || problem) && (
          <Notice mark="errored">{isLost ? 'The server does not answer, so nothing can be sent.' : problem}</Notice>
        )}
        <footer>
          {footer}
          <div class="buttons">
            <button type="button" onClick={() => dialog.current?.close()}>
              {action ? 'Not now' : 'Close'}
            </button>
            {action && (
              <button type="submit" class={action.isDangerous ? 'danger' : 'primary'} disabled={!isReady}>
                {action.label}
              </button>
            )}
          </div>
        </footer>
      </form>
    </dialog>
  )
}
