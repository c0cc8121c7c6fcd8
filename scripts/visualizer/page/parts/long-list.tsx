import type { VNode } from 'preact'
import { useLayoutEffect, useRef, useState } from 'preact/hooks'

const SPARE_ROWS = 6
const INSET = 12

interface Props<Item> {
  label: string
  items: Item[]
  rowHeight: number
  /** The index of the row to keep in sight, unless the reader has scrolled away from it. */
  shown?: number
  /** When this changes, that row is brought into sight wherever the reader is. */
  choice?: unknown
  /** Gives an `li`. */
  children: (item: Item, index: number) => VNode
}

/** Only the rows in sight exist, so ten thousand cost what twenty do. */
export function LongList<Item>({ label, items, rowHeight, shown = -1, choice, children }: Props<Item>): VNode {
  const frame = useRef<HTMLDivElement>(null)
  const [top, setTop] = useState(0)
  const before = useRef({ shown: -1, choice })

  useLayoutEffect(() => {
    const element = frame.current as HTMLDivElement
    const { scrollTop, clientHeight } = element
    const offset = before.current.shown * rowHeight - scrollTop
    const hasLeft = before.current.shown >= 0 && (offset < -rowHeight || offset > clientHeight)
    const isWanted = shown >= 0 && (choice !== before.current.choice || !hasLeft)
    before.current = { shown, choice }
    if (!isWanted) return
    const lowest = (shown + 1) * rowHeight - clientHeight + INSET
    element.scrollTop = Math.min(Math.max(scrollTop, lowest), shown * rowHeight)
    setTop(element.scrollTop)
  }, [shown, choice])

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
