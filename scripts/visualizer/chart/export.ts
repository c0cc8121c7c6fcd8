import { PlanchartError, type PlanHandle } from '../../../index.ts'
import { PHASES } from '../../../machines/index.ts'
import { readBuilt } from '../built.ts'
import { type Arrow, diagramOf } from './diagram.ts'
import { drawChart, type Pen, viewBoxOf } from './draw.ts'
import { captionOf, type Layout } from './geometry.ts'
import { nameOf, outline, phaseOf } from './outline.ts'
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

/**
 * Mermaid lays a composite state out by itself only if no arrow crosses its border, so the arrows between phases join
 * the phases. They then stand one above the other, and the whole is no wider than a page.
 */
function toMermaid(subject?: Subject): string {
  const { boxes, arrows, notes } = diagramOf(outline())
  const key = (id: string): string => id.replace('/', '_')
  const labelOf = ({ from, to, labels }: Arrow): string =>
    `${labels.join(', ')}${subject?.trace.hops.has(`${from} ${to}`) ? ' ✓' : ''}`
  const lines = ['direction TB']
  for (const phase of PHASES) {
    const states = boxes
      .filter(({ id }) => phaseOf(id) === phase)
      .map(({ id, name }) => `state "${name}" as ${key(id)}`)
    const edges = arrows
      .filter(({ from, to }) => phaseOf(from) === phase && phaseOf(to) === phase)
      // With the arrows back to `queued` last, Mermaid puts the label of a retry on that of the gate.
      .sort((a, b) => Number(nameOf(b.to) === 'queued') - Number(nameOf(a.to) === 'queued'))
      .map((arrow) => `${key(arrow.from)} --> ${key(arrow.to)}: ${labelOf(arrow)}`)
    lines.push(`state ${phase} {`, ...['direction LR', ...states, ...edges].map((line) => `  ${line}`), '}')
  }
  for (const arrow of arrows.filter(({ from, to }) => phaseOf(from) !== phaseOf(to))) {
    const { from, to } = arrow
    lines.push(`${phaseOf(from)} --> ${phaseOf(to)}: ${labelOf(arrow)} (${nameOf(from)} → ${nameOf(to)})`)
  }
  lines.push('state "From many states" as many', ...notes.map((note) => `many: ${note.event} ${captionOf(note)}`))
  if (subject) {
    const here = subject.trace.path.at(-1) as string
    const earlier = new Set(subject.trace.path.filter((id) => id !== here))
    lines.push('classDef visited stroke-width:2px', 'classDef current stroke-width:4px,font-weight:bold')
    lines.push(...[...earlier].map((id) => `class ${key(id)} visited`), `class ${key(here)} current`)
  }
  return ['stateDiagram-v2', ...lines.map((line) => `  ${line}`)].join('\n')
}

/** The journal has no substates, but the way through them is fixed: a plan waits, starts, is checked, and works. */
function statesAlong({ trace: { path }, substate }: Subject): string[] {
  const known = new Set(outline().states.map(({ id }) => id))
  return path.map((box, index) => {
    const phase = phaseOf(box)
    if (nameOf(box) === 'gate') return `${phase}/queued/checking`
    const last = index === path.length - 1 ? [`${box}/${substate}`] : []
    const usual = path[index + 1] === `${phase}/gate` ? ['starting'] : ['waiting', 'working', 'starting']
    return [...last, ...usual.map((name) => `${box}/${name}`)].find((id) => known.has(id)) ?? box
  })
}

function toJson(subject?: Subject): string {
  const plan = subject && {
    path: statesAlong(subject),
    boxes: subject.trace.path,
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
