import type { Figure, Findings } from '../findings.ts'
import { quantity } from './numbers.ts'

const WIDTH = 760
const MARGIN = 20
const LINE = 24
const BARS_LEFT = 210
const LONGEST_BAR = 420

// It has a background of its own, because a page's theme need not be the one that the browser reports.
const STYLE = `
  svg { --paper: #ffffff; --ink: #1f2328; --ours: #0969da; --theirs: #afb8c1; font: 13px system-ui, sans-serif }
  @media (prefers-color-scheme: dark) { svg { --paper: #0d1117; --ink: #e6edf3; --ours: #4493f8; --theirs: #545d68 } }
  text { fill: var(--ink) }
  path { stroke: var(--ink) }
  .paper { fill: var(--paper) }
  .ours { fill: var(--ours) }
  .theirs { fill: var(--theirs) }
`

function bar({ label, unit, median, min, max }: Figure, top: number, largest: number): string[] {
  const x = (value: number): number => BARS_LEFT + Math.round((value / largest) * LONGEST_BAR)
  const kind = label === 'Planchart' ? 'ours' : 'theirs'
  return [
    `<text x="${BARS_LEFT - 10}" y="${top + 13}" text-anchor="end">${label}</text>`,
    `<rect class="${kind}" x="${BARS_LEFT}" y="${top}" width="${x(median) - BARS_LEFT}" height="17" rx="2"/>`,
    `<path d="M${x(min)} ${top + 8.5}H${x(max)}"/>`,
    `<text x="${x(max) + 8}" y="${top + 13}">${quantity(median)} ${unit}</text>`,
  ]
}

/** A panel of bars for each piece of work: the median, with a line from the least to the most. */
export function plot(panels: Findings[]): string {
  const shapes: string[] = []
  let top = MARGIN
  for (const { work, figures } of panels) {
    const better = figures[0]?.unit === 'ms' ? 'shorter' : 'longer'
    const title = `<tspan font-weight="600">${work}</tspan> (${better} is better)`
    const largest = Math.max(...figures.map(({ max }) => max))
    shapes.push(`<text x="${MARGIN}" y="${top + 12}">${title}</text>`)
    shapes.push(...figures.flatMap((each, index) => bar(each, top + LINE * (index + 1), largest)))
    top += LINE * (figures.length + 1) + MARGIN
  }
  return [
    `<svg xmlns="http://www.w3.org/2000/svg" width="${WIDTH}" height="${top}" viewBox="0 0 ${WIDTH} ${top}" role="img">`,
    '<title>Planchart beside its peers</title>',
    `<style>${STYLE}</style>`,
    `<rect class="paper" width="${WIDTH}" height="${top}" rx="8"/>`,
    ...shapes,
    '</svg>\n',
  ].join('\n')
}
