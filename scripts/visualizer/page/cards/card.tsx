import type { ComponentChildren, VNode } from 'preact'
import { Icon } from '../parts/icon.tsx'

interface Props {
  mark: string
  heading: ComponentChildren
  /** The child that it is about, if it is not the open plan. */
  owner?: VNode
  actions?: ComponentChildren
  children?: ComponentChildren
}

/** Something that a person should know or decide, above all else on a plan's page. */
export function Card({ mark, heading, owner, actions, children }: Props): VNode {
  return (
    <section class={`card is-${mark}`}>
      <Icon name={mark} />
      <h2>
        {owner}
        {heading}
      </h2>
      <div class="card-body">{children}</div>
      <div class="buttons">{actions}</div>
    </section>
  )
}
