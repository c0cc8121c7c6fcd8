import type { ComponentChildren, VNode } from 'preact'
import { useLayoutEffect, useRef } from 'preact/hooks'

interface Props {
  title: string
  onClose: () => void
  children: ComponentChildren
  /** Without it the dialog only informs. */
  action?: { label: string; isReady: boolean; isDangerous?: boolean; run: (form: FormData) => void }
}

/** The browser's own modal, which keeps the focus in, closes on Escape and gives the focus back. */
export function Dialog({ title, onClose, children, action }: Props): VNode {
  const dialog = useRef<HTMLDialogElement>(null)
  useLayoutEffect(() => dialog.current?.showModal(), [])
  return (
    <dialog ref={dialog} aria-label={title} onClose={onClose}>
      <form
        onSubmit={(event) => {
          event.preventDefault()
          action?.run(new FormData(event.currentTarget))
          dialog.current?.close()
        }}
      >
        <h2>{title}</h2>
        <div class="content">{children}</div>
        <footer>
          <button type="button" onClick={() => dialog.current?.close()}>
            {action ? 'Not now' : 'Close'}
          </button>
          {action && (
            <button type="submit" class={action.isDangerous ? 'danger' : 'primary'} disabled={!action.isReady}>
              {action.label}
            </button>
          )}
        </footer>
      </form>
    </dialog>
  )
}
