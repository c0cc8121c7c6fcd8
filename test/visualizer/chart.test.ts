import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { type Simulation, simulate } from '../../machines/index.ts'
import { diagramOf } from '../../scripts/visualizer/chart/diagram.ts'
import type { Point, Rect } from '../../scripts/visualizer/chart/geometry.ts'
import { layOut } from '../../scripts/visualizer/chart/lay-out.ts'
import { outline } from '../../scripts/visualizer/chart/outline.ts'
import { boxOf, idOf, traceOf } from '../../scripts/visualizer/chart/trace.ts'
import { exportChart } from '../../scripts/visualizer/index.ts'

function play(...stories: string[]) {
  const send = (now: Simulation, story: string) => now.choices.find((choice) => choice.story.includes(story)).send()
  return stories.reduce(send, simulate())
}

test('the picture in the manual is current (if not: npm run images)', async () => {
  const saved = readFileSync(join(import.meta.dirname, '../../docs/images/chart.svg'), 'utf8')
  expect(saved).toBe(`${await exportChart('svg')}\n`)
})

test('every transition between two states is an arrow, or is in the legend', () => {
  const chart = outline()
  const { arrows, notes } = diagramOf(chart)
  const lost = chart.transitions
    .map(({ from, event, to }) => ({ from: boxOf(from), event, to: boxOf(to) }))
    .filter(({ from, to }) => from !== to)
    .filter(({ from, event, to }) => !arrows.some((a) => a.from === from && a.to === to && a.events.includes(event)))
    .filter(({ from, event }) => !notes.some((note) => note.event === event && note.from.includes(from)))
  expect(lost).toEqual([])
  expect(notes).toContainEqual(expect.objectContaining({ event: 'ROLLBACK', to: 'execute/queued' }))
})

test('every activity is on the picture, under its own name or that of its substate', () => {
  const chart = outline()
  const { boxes } = diagramOf(chart)
  const drawn = (id: string) => boxes.find((box) => box.id === boxOf(id)).activities
  const lost = chart.states.flatMap(({ id, activities }) =>
    activities.filter((name) => !id.endsWith(`/${name}`) && !drawn(id).includes(name)),
  )
  expect(lost).toEqual([])
  expect(['strategize/processing', 'execute/queued', 'execute/processing', 'apply/processing'].map(drawn)).toEqual([
    ['strategizing'],
    ['restoring'],
    ['preparing', 'stepping', 'validating'],
    ['locking', 'merging', 'validating', 'offering'],
  ])
})

test('no arrow runs through a state, or through the label of another', async () => {
  const { arrows, boxes } = await layOut()
  const cuts = (a: Point, b: Point, { x, y, width, height }: Rect) =>
    Math.min(a.x, b.x) < x + width &&
    Math.max(a.x, b.x) > x &&
    Math.min(a.y, b.y) < y + height &&
    Math.max(a.y, b.y) > y
  const faulty = arrows.filter((arrow) => {
    const obstacles = [...boxes, ...arrows.filter((other) => other !== arrow).map(({ label }) => label)]
    return arrow.points.slice(1).some((end, index) => obstacles.some((rect) => cuts(arrow.points[index], end, rect)))
  })
  expect(faulty).toEqual([])
})

test('the simulator can reach every state of the chart', () => {
  const seen = new Map<string, Simulation>([['', simulate()]])
  for (const now of seen.values()) {
    for (const next of now.choices.map((choice) => choice.send())) {
      const hasUndos = next.records.some(({ type }) => type === 'step.undoable')
      const key = JSON.stringify([idOf(next), hasUndos, next.nextStep, next.choices.map(({ type }) => type)])
      if (next.totalSteps <= 2 && !seen.has(key)) seen.set(key, next)
    }
  }
  expect(new Set([...seen.values()].map(idOf))).toEqual(new Set(outline().states.map(({ id }) => id)))
})

test('a retry is traced along its arrow, and a rollback that lands in the same state is not', () => {
  const failed = ['Start', 'slot', 'guard', 'Two steps', 'next phase', 'slot', 'guard', 'work fails']
  const [retried, rolledBack] = ['Try again', 'Back to'].map((story) => traceOf(play(...failed, story).records))
  expect(rolledBack.path).toEqual(retried.path)
  expect([...retried.hops].filter((hop) => !rolledBack.hops.has(hop))).toEqual(['execute/errored execute/queued'])
})

test('the SVG has every colour written out, for renderers that are no browser', async () => {
  const [light, dark] = /<style>([^]*)<\/style>/.exec(await exportChart('svg'))[1].split('@media')
  expect(light + dark).not.toMatch(/var\(|light-dark|color-mix|font:|: ;/)
  expect(light).toContain('.state.is-errored.current .body { fill: #c5303a; stroke: #c5303a; }')
  expect(dark).toContain('.chart .paper { fill: #111318; }')
})

test('no Mermaid arrow crosses into a phase, which would lay all three out in one row too wide to read', async () => {
  const arrows = [...(await exportChart('mermaid')).matchAll(/(\w+) --> (\w+)/g)].map(([, ...ends]) => ends)
  const crossing = arrows.filter(([from, to]) => from.split('_')[0] !== to.split('_')[0])
  expect(crossing).toEqual([
    ['strategize', 'execute'],
    ['execute', 'apply'],
  ])
})

test('an unknown format is refused', async () => {
  await expect(exportChart('png' as never)).rejects.toThrow('one of mermaid, svg, json')
})

test('the JSON still has every state, transition and guard of the first release', async () => {
  const { initial, guards, states, transitions } = JSON.parse(await exportChart('json'))
  const now = [
    `initial ${initial}`,
    `guards ${guards.join(' ')}`,
    ...states.map(({ id, final }) => `state ${id} ${final}`),
    ...transitions.map(({ from, event, to }) => `${from} ${event} ${to}`),
  ]
  const released = readFileSync(join(import.meta.dirname, 'released-chart.txt'), 'utf8')
    .trim()
    .split('\n')
  expect(released.filter((line) => !now.includes(line))).toEqual([])
})
