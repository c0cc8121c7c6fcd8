import { createInspector } from '@statelyai/inspect'
import { expect, test, vi } from 'vitest'
import { createActor, setup, toPromise } from 'xstate'
import { z } from 'zod'
import { fromPlan } from '../../index.ts'
import { at, until } from '../support/world.ts'
import { site } from './support.ts'

test("Stately's inspector gets the chart, and each event and snapshot of a plan", async () => {
  const sent = []
  const { inspect } = createInspector({ send: (event) => sent.push(JSON.parse(JSON.stringify(event))) })
  const job = await (await site().open({ inspect })).define({ name: 'job', run: () => 1 })
  const plan = await job.start()
  await plan.result()
  await until(() => sent.at(-1)?.snapshot?.status === 'done' || sent.at(-1)?.snapshot?.value?.apply === 'applied')

  const [actor] = sent
  expect(actor).toMatchObject({ type: '@xstate.actor', name: plan.id })
  expect(Object.keys(JSON.parse(actor.definition).states)).toEqual(['apply', 'execute', 'strategize'])
  const events = sent.filter(({ type }) => type === '@xstate.event').map(({ event }) => event.type)
  expect(events).toEqual(expect.arrayContaining(['START', 'CHECKED', 'STEP_DONE']))
  expect(sent.map(({ snapshot }) => snapshot?.value)).toContainEqual({
    execute: { processing: { working: 'stepping' } },
  })
  expect(new Set(sent.map(({ sessionId }) => sessionId)).size).toBe(1)
})

test('an inspector that throws gets one warning, and stops no plan', async () => {
  const warn = vi.spyOn(process, 'emitWarning').mockImplementation(() => {})
  const runtime = await site().open({ inspect: () => JSON.parse('') })
  expect(await (await (await runtime.define({ name: 'job', run: () => 1 })).start()).result()).toBe(1)
  expect(warn.mock.calls).toEqual([[expect.stringContaining('The inspector threw'), 'PlanchartWarning']])
  warn.mockRestore()
})

async function release() {
  const runtime = await site().open()
  const deploy = await runtime.define({
    name: 'deploy',
    args: z.object({ service: z.string() }),
    async run(ctx) {
      if (!(await ctx.approval('go live')).approved) throw new Error('not wanted')
      return `${ctx.args.service} is live`
    },
  })
  const machine = setup({
    actors: { deploy: fromPlan(({ input }) => deploy.start({ args: input, key: 'k' })) },
  }).createMachine({
    initial: 'deploying',
    context: { outcome: {} },
    states: {
      deploying: {
        initial: 'working',
        states: { working: {}, asking: {} },
        invoke: {
          src: 'deploy',
          input: { service: 'api' },
          onSnapshot: {
            guard: ({ event }) => event.snapshot.context?.waitingFor?.reason === 'approval',
            target: '.asking',
          },
          onDone: { target: 'over', actions: ({ context, event }) => (context.outcome.value = event.output) },
          onError: { target: 'over', actions: ({ context, event }) => (context.outcome.value = event.error.message) },
        },
      },
      over: { type: 'final' },
    },
    output: ({ context }) => context.outcome.value,
  })
  const actor = createActor(machine).start()
  await until(() => actor.getSnapshot().matches({ deploying: 'asking' }))
  return { actor, machine, plan: await deploy.start({ args: { service: 'api' }, key: 'k' }) }
}

test.for([
  ['approve', /^api is live$/],
  ['reject', /failed in execute: .*not wanted/],
])(
  "a host's machine follows a plan, also once it is restored, to the end that %s gives",
  async ([verdict, outcome]) => {
    const { actor, machine, plan } = await release()
    const snapshot = JSON.parse(JSON.stringify(actor.getPersistedSnapshot()))
    actor.stop()
    const restored = toPromise(createActor(machine, { snapshot }).start())
    await plan[verdict]()
    expect(await restored).toMatch(outcome)
  },
)

test('it follows a handle too, and stopping it leaves the plan alone', async () => {
  const { actor, plan } = await release()
  actor.stop()
  const [stopped, follower] = [createActor(fromPlan(plan)).start(), createActor(fromPlan(plan)).start()]
  stopped.stop()
  await plan.approve()
  expect(await toPromise(follower)).toBe('api is live')
  expect([at(stopped.getSnapshot().context), follower.getSnapshot().context.phase]).toEqual(['execute/paused', 'apply'])
  expect(() => fromPlan(plan.id)).toThrow("fromPlan takes a plan's handle")
})
