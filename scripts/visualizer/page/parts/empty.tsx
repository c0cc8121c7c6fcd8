import type { ComponentChildren, VNode } from 'preact'

export function Empty({
  title,
  isBusy,
  children,
}: {
  title: string
  isBusy?: boolean
  children?: ComponentChildren
}): VNode {
  return (
    <div class="empty" aria-busy={isBusy}>
      <strong>{title}</strong>
      {children && <p>{children}</p>}
    </div>
  )
}
