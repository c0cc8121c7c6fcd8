// The page's styles use variables, `light-dark()` and `color-mix()`. A renderer that is no browser, such as resvg or
// Inkscape, paints all of those black.

import { GLYPHS } from './glyphs.ts'

const RULE = /([^{}]+)\{([^{}]*)\}/g

function channelsOf(colour: string): number[] {
  const digits = colour.length === 4 ? colour.replaceAll(/\w/g, '$&$&') : colour
  return [1, 3, 5].map((at) => Number.parseInt(digits.slice(at, at + 2), 16))
}

function mix(_: string, first: string, percent: string, second: string): string {
  const [share, others] = [Number(percent) / 100, channelsOf(second)]
  const channels = channelsOf(first).map((own, index) => Math.round(own * share + (others[index] ?? 0) * (1 - share)))
  return `rgb(${channels.join(', ')})`
}

/** `font: 500 12px face` as its three properties. resvg takes quotes for a part of a face's name. */
function longhand(_: string, weight = '400', size: string, family: string): string {
  return `font-weight: ${weight}; font-size: ${size}; font-family: ${family.replaceAll('"', '')};`
}

/** The chart's rules with every value written out. */
function flatten(theme: string, chart: string, isDark: boolean): string {
  const declared = [...theme.matchAll(/(--[\w-]+): (.+);/g)].toReversed()
  const variables = new Map(declared.map(([, name, value]) => [name, value]))
  const resolve = (text: string): string =>
    text
      .replaceAll(/var\((--[\w-]+)\)/g, (_, name: string) => resolve(variables.get(name) ?? ''))
      .replaceAll(/light-dark\((#\w+), (#\w+)\)/g, isDark ? '$2' : '$1')
      .replaceAll(/color-mix\(in srgb, (#\w+) (\d+)%, (#\w+)\)/g, mix)
      .replaceAll(/font: (?:(\d+) )?([\d.]+px) (.+);/g, longhand)

  // A tone is inherited from the state, so a rule that uses it is written again for each state that sets it.
  const tones = [...`${theme}\n${chart}`.matchAll(RULE)].flatMap(([, selectors = '', body = '']) => {
    const tone = /--tone: (.+);/.exec(body)?.[1]
    const states = selectors.split(',').map((selector) => selector.trim().replace(/^\.state/, ''))
    return tone ? states.filter((state) => `${state.split('.is-')[1]}` in GLYPHS).map((state) => ({ state, tone })) : []
  })
  const rules = [...chart.matchAll(RULE)].flatMap(([rule, selector = '', body = '']) => {
    if (body.includes('--tone:') || selector.includes(':')) return []
    if (!body.includes('var(--tone)') || !selector.trim().startsWith('.state')) return [rule]
    return tones.map(({ state, tone }) => rule.replace('.state', `.state${state}`).replaceAll('var(--tone)', tone))
  })
  return resolve(rules.join('')).replaceAll(/\s+/g, ' ').replaceAll('} ', '}\n').trim()
}

/** Styles for a file. A renderer that knows no media query keeps to the light theme. */
export function stylesForFile(theme: string, chart: string): string {
  return `${flatten(theme, chart, false)}\n@media (prefers-color-scheme: dark) {\n${flatten(theme, chart, true)}\n}`
}
