import type { ComponentChildren, VNode } from 'preact'
import { useEffect, useRef, useState } from 'preact/hooks'

const LINE_HEIGHT = 19

/** Holds the place of about so many lines, and shows them once the reader has scrolled near. */
export function WhenNear({ lines, children }: { lines: number; children: ComponentChildren }): VNode {
  const place = useRef<HTMLDivElement>(null)
  const [isNear, setNear] = useState(false)
  useEffect(() => {
    const element = place.current
    if (!element) return undefined
    const observer = new IntersectionObserver((seen) => seen.some((each) => each.isIntersecting) && setNear(true), {
      root: element.closest('.diffs'),
      rootMargin: '400px',
    })
    observer.observe(element)
    return () => observer.disconnect()
  }, [isNear])
  const style = { '--expected': `${lines * LINE_HEIGHT}px` }
  return isNear ? (
    <div style={style}>{children}</div>
  ) : (
    <div key="place" ref={place} class="placeholder" style={style} />
  )
}
