import { dim, linesOf, plainly, type Text } from './text.ts'

/** Rows in columns. The last column is never padded, so that is the place for text of any length or script. */
export function columns(rows: Text[][]): Text[] {
  const widths: number[] = []
  for (const row of rows) {
    for (const [index, cell] of row.entries()) widths[index] = Math.max(widths[index] ?? 0, plainly(cell).length)
  }
  return rows.map((row) => {
    const cells = row.slice(0, row.findLastIndex((cell) => plainly(cell) !== '') + 1)
    const gap = (cell: Text, index: number): string => ' '.repeat((widths[index] ?? 0) - plainly(cell).length + 2)
    return cells.map((cell, index) => [cell, index < cells.length - 1 && gap(cell, index)])
  })
}

/** With no rows, `whenEmpty` stands in for it. */
export function table(headings: string[], rows: Text[][], whenEmpty: string): Text[] {
  return rows.length === 0 ? [whenEmpty] : columns([headings.map((heading) => dim(heading.toUpperCase())), ...rows])
}

/** Names beside their values, which may take many lines. Those with no value are left out. */
export function fields(values: Record<string, string | false | null | undefined | Text[]>): Text[] {
  return columns(
    Object.entries(values).flatMap(([name, value]) => {
      const lines = typeof value === 'string' && value !== '' ? linesOf(value) : value || []
      return [lines].flat().map((line, index) => [index === 0 && dim(name), line])
    }),
  )
}
