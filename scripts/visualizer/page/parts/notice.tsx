import type { ComponentChildren, VNode } from 'preact'
import { Icon } from './icon.tsx'

export function Notice({ mark, children, aside }: { mark: string; children: ComponentChildren; aside?: VNode }): VNode {
  return (
    <p class={`notice is-${mark}`} role="alert">
      <Icon name={mark} />
      <span>{children}</span>
      {aside}
    </p>
  )
}
