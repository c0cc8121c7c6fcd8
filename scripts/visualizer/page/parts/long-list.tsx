import type { VNode } from 'preact'
import { useLayoutEffect, useRef, useState } from 'preact/hooks'

const SPARE_ROWS = 6

interface Props<Item> {
  label: string
  items: Item[]
  rowHeight: number
  /** The index of the row to keep in sight. */
  shown?: number
  /** Gives an `li`. */
  children: (item: Item, index: number) => VNode
}

/** Only the rows in sight exist, so ten thousand cost what twenty do. */
export function LongList<Item>({ label, items, rowHeight, shown = -1, children }: Props<Item>): VNode {
  const frame = useRef<HTMLDivElement>(null)
  const [top, setTop] = useState(0)

  useLayoutEffect(() => {
    const element = frame.current
    if (!element || shown < 0) return
    const lowest = (shown + 1) * rowHeight - element.clientHeight + 8
    element.scrollTop = Math.min(Math.max(element.scrollTop, lowest), shown * rowHeight)
    setTop(element.scrollTop)
  }, [shown])

  const count = Math.ceil(screen.height / rowHeight) + 2 * SPARE_ROWS
  const first = Math.max(0, Math.min(Math.floor(top / rowHeight) - SPARE_ROWS, items.length - count))
  const style = {
    height: `${items.length * rowHeight}px`,
    paddingTop: `${first * rowHeight}px`,
    '--row': `${rowHeight}px`,
  }
  return (
    <div class="long-list" ref={frame} onScroll={({ currentTarget }) => setTop(currentTarget.scrollTop)}>
      <ol aria-label={label} style={style}>
        {items.slice(first, first + count).map((item, offset) => children(item, first + offset))}
      </ol>
    </div>
  )
}
