import type { VNode } from 'preact'
import { useLayoutEffect, useRef } from 'preact/hooks'

/** Which files a person has unticked. */
export interface Picks {
  leftOut: ReadonlySet<string>
  /** Missing when the choice can no longer be changed. */
  onChange?: (leftOut: ReadonlySet<string>) => void
}

/** One box for a file, or for all that are in a folder. */
export function Tick({ label, paths, picks }: { label: string; paths: string[]; picks: Picks }): VNode {
  const { leftOut, onChange } = picks
  const box = useRef<HTMLInputElement>(null)
  const ticked = paths.filter((path) => !leftOut.has(path)).length
  useLayoutEffect(() => {
    if (box.current) box.current.indeterminate = ticked > 0 && ticked < paths.length
  })

  function toggle(): void {
    const own = new Set(paths)
    const others = [...leftOut].filter((path) => !own.has(path))
    onChange?.(new Set(ticked === paths.length ? [...others, ...paths] : others))
  }

  const checked = ticked === paths.length
  return <input ref={box} type="checkbox" aria-label={label} checked={checked} disabled={!onChange} onChange={toggle} />
}
