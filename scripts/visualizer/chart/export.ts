import { PlanchartError, type PlanHandle } from '../../../index.ts'
import { PHASES } from '../../../machines/index.ts'
import { readBuilt } from '../built.ts'
import { diagramOf } from './diagram.ts'
import { drawChart, type Pen, viewBoxOf } from './draw.ts'
import { captionOf, type Layout } from './geometry.ts'
import { outline, phaseOf } from './outline.ts'
import { type Trace, traceOf } from './trace.ts'

export type ChartFormat = 'mermaid' | 'svg' | 'json'

interface Subject {
  trace: Trace
  substate: string | null
  activity: string | null
  legal: string[]
}

function escapeXml(text: string): string {
  return text.replace(/[&<>"]/g, (character) => `&#${character.charCodeAt(0)};`)
}

const markup: Pen<{ xml: string }> = (tag, attributes, ...children) => {
  const pairs = Object.entries(attributes).filter(([, value]) => value !== undefined)
  const opening = [tag, ...pairs.map(([name, value]) => `${name}="${escapeXml(String(value))}"`)].join(' ')
  const inner = children.map((child) => (typeof child === 'string' ? escapeXml(child) : `\n${child.xml}`)).join('')
  return { xml: `<${opening}>${inner}</${tag}>` }
}

async function toSvg(subject?: Subject): Promise<string> {
  const { layout, styles } = JSON.parse(String(await readBuilt('chart.json'))) as { layout: Layout; styles: string }
  const [width, height] = [layout.width + 32, layout.height + 32]
  return markup(
    'svg',
    { xmlns: 'http://www.w3.org/2000/svg', class: 'chart', role: 'img', viewBox: viewBoxOf(layout, 16), width, height },
    markup('title', {}, 'The life of a plan: strategize, execute, apply'),
    markup('style', {}, styles),
    markup('rect', { class: 'paper', x: -16, y: -16, width, height, rx: 16 }),
    ...drawChart(markup, layout, subject),
  ).xml
}

function toMermaid(subject?: Subject): string {
  const { boxes, arrows, notes } = diagramOf(outline())
  const key = (id: string): string => id.replace('/', '_')
  const hops = subject?.trace.hops ?? new Set()
  const lines = ['direction LR']
  const edges = (isWanted: (from: string, to: string) => boolean): string[] =>
    arrows
      .filter(({ from, to }) => isWanted(phaseOf(from), phaseOf(to)))
      .map(
        ({ from, to, labels }) =>
          `${key(from)} --> ${key(to)}: ${labels.join(', ')}${hops.has(`${from} ${to}`) ? ' ✓' : ''}`,
      )
  for (const phase of PHASES) {
    const states = boxes
      .filter(({ id }) => phaseOf(id) === phase)
      .map(({ id, name }) => `state "${name}" as ${key(id)}`)
    const inner = [...states, ...edges((from, to) => from === phase && to === phase)]
    lines.push(`state ${phase} {`, ...inner.map((line) => `  ${line}`), '}')
  }
  lines.push(...edges((from, to) => from !== to))
  lines.push('note right of apply', ...notes.map((note) => `  ${note.event} ${captionOf(note)}`), 'end note')
  if (subject) {
    const here = subject.trace.path.at(-1) as string
    const earlier = new Set(subject.trace.path.filter((id) => id !== here))
    lines.push('classDef visited stroke-width:2px', 'classDef current stroke-width:4px,font-weight:bold')
    lines.push(...[...earlier].map((id) => `class ${key(id)} visited`), `class ${key(here)} current`)
  }
  return ['stateDiagram-v2', ...lines.map((line) => `  ${line}`)].join('\n')
}

function toJson(subject?: Subject): string {
  const plan = subject && {
    path: subject.trace.path,
    verdicts: subject.trace.verdicts,
    legal: subject.legal,
    activity: subject.activity,
  }
  return JSON.stringify({ ...outline(), plan }, null, 2)
}

const WRITERS = { mermaid: toMermaid, svg: toSvg, json: toJson }

async function subjectOf(plan: PlanHandle): Promise<Subject> {
  const [{ events }, view, moves] = await Promise.all([plan.events(), plan.status(), plan.moves()])
  const { substate, activity } = view
  return { trace: traceOf(events, view), substate, activity, legal: [...new Set(Object.values(moves))] }
}

/**
 * The chart as text, with the path of one plan traced on it if one is given.
 *
 * @example await writeFile('chart.svg', await exportChart('svg', plan))
 */
export async function exportChart(format: ChartFormat, plan?: PlanHandle): Promise<string> {
  if (!Object.hasOwn(WRITERS, format)) {
    throw new PlanchartError('INVALID_INPUT', `The chart's format must be one of ${Object.keys(WRITERS).join(', ')}`)
  }
  return WRITERS[format](plan && (await subjectOf(plan)))
}
