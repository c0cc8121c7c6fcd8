import { type Figure, type Findings, isMet, type Result, type Target } from '../findings.ts'
import { quantity } from './numbers.ts'

function figureCells({ label, unit, median, min, max, runs }: Figure): string[] {
  const spread = runs === 1 ? 'one run' : `${quantity(min)}–${quantity(max)} in ${runs} runs`
  return [label, `${quantity(median)} ${unit}`, spread]
}

function ratioCells({ label, value, unit }: Target): string[] {
  return [label, `${quantity(value)}${unit}`]
}

function targetCells(target: Target): string[] {
  const { unit, sense, bound } = target
  return [...ratioCells(target), `${sense} ${bound}${unit}`, isMet(target) ? 'pass' : 'miss']
}

function aligned(rows: string[][]): string[][] {
  const widthOf = (column: number): number => Math.max(...rows.map((cells) => cells[column]?.length ?? 0))
  return rows.map((cells) => cells.map((cell, column) => cell.padEnd(widthOf(column))))
}

export function terminalText(name: string, { work, figures, targets, skipped }: Findings): string {
  const rows = [...figures.map(figureCells), ...targets.map(targetCells)]
  const lines = aligned(rows).map((cells) => `  ${cells.join('  ')}`)
  if (skipped) lines.push(`  Skipped: ${skipped}`)
  return [`${name}: ${work}`, ...lines.map((line) => line.trimEnd()), ''].join('\n')
}

/** Each piece of work is named on the first of its lines only. */
function table(headings: string[], results: Result[], linesOf: (result: Result) => string[][]): string {
  const lines = results.flatMap((result) =>
    linesOf(result).map((cells, index) => [index === 0 ? result.work : '', ...cells]),
  )
  const [head = [], ...body] = aligned([headings, ...lines])
  return [head, head.map(({ length }) => '-'.repeat(length)), ...body]
    .map((cells) => `| ${cells.join(' | ')} |`)
    .join('\n')
}

export function ratioTable(results: Result[]): string {
  return table(['Work', 'Measure', 'Result'], results, ({ targets }) => targets.map(ratioCells))
}

export function figureTable(results: Result[]): string {
  return table(['Work', 'Of', 'Median', 'Spread'], results, ({ figures, skipped }) => [
    ...figures.map(figureCells),
    ...(skipped ? [[`Skipped: ${skipped}`, '', '']] : []),
  ])
}
