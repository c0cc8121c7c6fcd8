import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs'
import { dirname, join } from 'node:path'
import type { Result } from '../findings.ts'
import { ROOT } from '../paths.ts'
import { ROW_NAMES, type RowName } from '../rows/index.ts'
import { plot } from './plot.ts'
import { figureTable, ratioTable } from './tables.ts'

type Results = Partial<Record<RowName, Result>>

const PLOTTED: RowName[] = ['run', 'step', 'checkpoint', 'single', 'concurrent']
const PLOT = 'images/performance.svg'
const BETWEEN_MARKERS = /(?<=<!-- results:start -->\n)[^]*(?=<!-- results:end -->)/

const pick = (results: Results, names: RowName[]): Result[] => names.flatMap((name) => results[name] ?? [])

function provenance(results: Results): string[] {
  const machines = new Set(pick(results, ROW_NAMES).map(({ machine }) => machine))
  return [...machines].map((machine) => {
    const rows = ROW_NAMES.filter((name) => results[name]?.machine === machine).map((name) => `\`${name}\``)
    return `Measured on ${machine}${machines.size > 1 ? ` (${rows.join(', ')})` : ''}.`
  })
}

function rounded(_: string, value: unknown): unknown {
  return typeof value === 'number' ? Number(value.toPrecision(6)) : value
}

/** Replaces one row of the stored results, and draws the page's tables and plot again from all of them. */
export function publish(name: RowName, result: Result, root = ROOT): void {
  const [stored, page] = [join(root, 'scripts/bench/results.json'), join(root, 'docs/performance.md')]
  const text = readFileSync(page, 'utf8')
  if (!BETWEEN_MARKERS.test(text)) throw new Error(`${page} has lost its results:start and results:end comments`)
  const earlier = existsSync(stored) ? (JSON.parse(readFileSync(stored, 'utf8')) as Results) : {}
  const results = { ...earlier, [name]: result }
  writeFileSync(stored, `${JSON.stringify(results, rounded, 2)}\n`)

  const [all, panels] = [pick(results, ROW_NAMES), pick(results, PLOTTED)]
  const picture: string[] = []
  if (panels.length > 0) {
    const file = join(dirname(page), PLOT)
    mkdirSync(dirname(file), { recursive: true })
    writeFileSync(file, plot(panels))
    picture.push(`![Bars of the medians in the table below, for Planchart and its peers](${PLOT})`)
  }
  const parts = [ratioTable(all), ...picture, figureTable(all), ...provenance(results)]
  const updated = text.replace(BETWEEN_MARKERS, () => `\n${parts.join('\n\n')}\n\n`)
  writeFileSync(page, updated)
}
