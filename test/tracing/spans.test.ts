import { context, SpanStatusCode, trace } from '@opentelemetry/api'
import { InMemorySpanExporter, NodeTracerProvider, SimpleSpanProcessor } from '@opentelemetry/sdk-trace-node'
import { expect, onTestFinished, test, vi } from 'vitest'
import { loadApi } from '../../actors/tracing/api.ts'
import { at, latch, steps, World } from '../support/world.ts'

const NO_PROJECT = { projects: [] }

function record() {
  const exporter = new InMemorySpanExporter()
  new NodeTracerProvider({ spanProcessors: [new SimpleSpanProcessor(exporter)] }).register({ propagator: null })
  onTestFinished(() => {
    trace.disable()
    context.disable()
  })
  const spans = () => exporter.getFinishedSpans()
  const pathOf = (span): string => {
    const parent = spans().find((each) => each.spanContext().spanId === span.parentSpanContext?.spanId)
    return parent ? `${pathOf(parent)} > ${span.name}` : span.name
  }
  return {
    spans,
    paths: () => spans().map(pathOf),
    traces: () => new Set(spans().map((span) => span.spanContext().traceId)),
    failures: () =>
      spans()
        .filter(({ status }) => status.code === SpanStatusCode.ERROR)
        .map(({ name, attributes }) => `${name}: ${String(attributes['error.type'])}`),
  }
}

const inSpan = <T>(name: string, work: () => Promise<T>) =>
  trace.getTracer('host').startActiveSpan(name, (span) => work().finally(() => span.end()))

test('plan, phase, step and try nest under the span that made the plan, and an actor runs inside its try', async () => {
  const { paths, failures } = record()
  const world = new World({ git: false })
  const runtime = world.open({ actors: { worker: { execute: () => inSpan('query', async () => 1) } } })
  const action = {
    steps: [...steps('true'), { name: 'ask', actor: 'worker' }],
    validations: [{ name: 'lint', run: 'true' }],
  }
  const plan = await inSpan('request', () => world.plan(runtime, action, NO_PROJECT))
  await plan.execute()
  await plan.apply()
  expect(paths().map((path) => path.replace('request > create local/job > plan local/job', '*'))).toEqual([
    'request > create local/job',
    'request',
    '* > strategize',
    '* > execute > step step-0 > try step-0',
    '* > execute > step step-0',
    '* > execute > step ask > try ask > query',
    '* > execute > step ask > try ask',
    '* > execute > step ask',
    '* > execute > try lint',
    '* > execute',
    '*',
    '* > apply',
    '*',
  ])
  expect(failures()).toEqual([])
})

test('a try that is retried fails alone, and a step that gives up fails its phase and plan', async () => {
  const { spans, failures } = record()
  const world = new World({ git: false })
  vi.stubEnv('API_TOKEN', 'hunter2-hunter2')
  const action = {
    retry: { initialDelay: '1ms' },
    steps: steps('test -e once || { touch once; exit 75; }', 'echo printed $API_TOKEN; exit 1'),
  }
  await (await world.plan(world.open(), action, { ...NO_PROJECT, labels: { team: 'printed' } })).execute()
  expect(failures()).toEqual([
    'try step-0: transient',
    'try step-1: execution',
    'step step-1: execution',
    'execute: execution',
    'plan local/job: execution',
  ])
  expect(spans().flatMap(({ attributes }) => attributes['planchart.try'] ?? [])).toEqual([1, 2, 1])
  expect(JSON.stringify(spans().map(({ attributes, status, events }) => [attributes, status, events]))).not.toMatch(
    /hunter2|printed/,
  )
})

test('a plan that was made without an SDK has one trace across runtimes, with links to its callers', async () => {
  const world = new World({ git: false })
  const plan = await world.plan(world.open(), { steps: steps('true') }, NO_PROJECT)
  expect(loadApi()).toBeUndefined()
  const { spans, traces } = record()
  await plan.execute()
  const again = await world.open().plans.get(plan.id)
  await inSpan('request', () => again.apply())

  const [applied, request] = spans().slice(-2)
  expect(traces().size).toBe(2)
  expect(applied?.spanContext().traceId).toBe(spans()[0]?.spanContext().traceId)
  expect(applied?.links).toMatchObject([{ context: request?.spanContext() }])
  expect(applied?.attributes).toMatchObject({ 'planchart.plan.id': plan.id, 'planchart.state': 'apply/applied' })
})

test("a child's spans hang from the try that spawned it", async () => {
  const { spans, paths, traces } = record()
  const world = new World({ git: false })
  const runtime = world.open()
  await runtime.actions.create({ name: 'part', steps: steps('true') })
  const children = { plans: [{ name: 'only', action: 'part' }] }
  const parent = await world.plan(runtime, { steps: [{ name: 'split', children }] }, NO_PROJECT)
  await parent.execute()
  expect(paths()).toContainEqual(expect.stringMatching(/> try split > create local\/part > plan local\/part > apply$/))
  expect(spans().find(({ name }) => name === 'plan local/part')?.attributes['planchart.parent.id']).toBe(parent.id)
  expect(traces().size).toBe(1)
})

test('a pause ends every span, and none as an error', async () => {
  const { spans, failures } = record()
  const world = new World({ git: false })
  const started = latch()
  const execute = (_, { signal }) => (
    started.open(), new Promise((resolve) => signal.addEventListener('abort', resolve))
  )
  const runtime = world.open({ actors: { worker: { execute } } })
  const plan = await world.plan(runtime, { steps: [{ name: 'wait', actor: 'worker' }] }, NO_PROJECT)
  const running = plan.execute()
  await started.opened
  await plan.pause({ now: true })
  expect(at(await running)).toBe('execute/paused')
  expect(spans().map(({ name }) => name)).toEqual(expect.arrayContaining(['try wait', 'step wait', 'plan local/job']))
  expect(failures()).toEqual([])
})
