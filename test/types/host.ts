// Never run: `npm run typecheck` is the test.

import { type Actor, fromPlan, type PlanHandle, type PlanView, type Runtime, type StepContext } from 'planchart'
import { testContext } from 'planchart/testing'
import { expectTypeOf } from 'vitest'
import { setup } from 'xstate'
import { z } from 'zod'

declare const runtime: Runtime

const deploy = await runtime.define({
  name: 'deploy',
  args: z.object({
    service: z.string(),
    port: z.string().transform(Number),
    limits: z.object({ cores: z.number() }).default({ cores: 1 }),
  }),
  async run(ctx) {
    expectTypeOf(ctx.args).toEqualTypeOf<{ service: string; port: number; limits: { cores: number } }>()
    const machine = await ctx.once('create', async () => ({ id: 7 }))
    const ci = await ctx.waitFor<{ green: boolean }>('ci', { timeout: '3d' })
    return { machine, green: !ci.timedOut && ci.payload.green }
  },
  undo: (ctx) => expectTypeOf(ctx.args.port).toBeNumber(),
})
type Deployed = { machine: { id: number }; green: boolean }

const plan = await deploy.start({ args: { service: 'api', port: '80' }, project: '.', key: 'k' })
expectTypeOf(await plan.result()).toEqualTypeOf<Deployed>()
expectTypeOf(await (await deploy.get(plan.id)).result()).toEqualTypeOf<Deployed>()
expectTypeOf(await (await runtime.plans.get(plan.id)).result()).toBeUnknown()
expectTypeOf(plan).toExtend<PlanHandle>()

// @ts-expect-error The arguments are required.
await deploy.start()
// @ts-expect-error They are required beside other options too.
await deploy.start({ key: 'k' })
// @ts-expect-error `start` takes what the schema takes, not what it gives.
await deploy.start({ args: { service: 'api', port: 80 } })
// @ts-expect-error There is no such argument.
await deploy.start({ args: { service: 'api', port: '80', region: 'north' } })
// @ts-expect-error The arguments are an object.
await runtime.define({ name: 'text', args: z.string(), run() {} })

const bare = await runtime.define({ name: 'bare', async run() {} })
expectTypeOf(await (await bare.start()).result()).toEqualTypeOf<null>()
// @ts-expect-error It takes no arguments.
await bare.start({ args: { service: 'api' } })

const optional = await runtime.define({
  name: 'optional',
  args: z.object({ count: z.number().default(1) }),
  run: (ctx) => ctx.args.count,
})
expectTypeOf(await (await optional.start({ key: 'k' })).result()).toBeNumber()

interface Report {
  title: string
}
declare function report(ctx: StepContext<{ topic: string }>): Promise<Report>
const reporting = await runtime.define({ name: 'report', args: z.object({ topic: z.string() }), run: report })
expectTypeOf(await reporting.start({ args: { topic: 'bees' } })).toExtend<PlanHandle>()
await report(testContext({ args: { topic: 'bees' }, waitFor: async () => ({ payload: { green: true } }) }))
// @ts-expect-error The context has the wrong arguments.
await report(testContext({ args: { topic: 1 } }))

declare const actor: Required<Actor>
await actor.strategize(testContext())
await actor.execute({ name: 'step', index: 0 }, testContext({ args: { count: 1 } }))
await actor.undo({ name: 'step', index: 0 }, testContext())

setup({
  actors: {
    followed: fromPlan(plan),
    started: fromPlan(({ input }: { input: { service: string } }) => deploy.start({ args: { ...input, port: '80' } })),
  },
}).createMachine({
  invoke: [
    {
      src: 'followed',
      onDone: { actions: ({ event }) => expectTypeOf(event.output).toEqualTypeOf<Deployed>() },
      onSnapshot: {
        actions: ({ event }) => expectTypeOf(event.snapshot.context).toEqualTypeOf<PlanView | undefined>(),
      },
    },
    { src: 'started', input: { service: 'api' } },
  ],
})

await runtime.actions.create(await runtime.actions.get('deploy'), { update: true })
await runtime.actors.add(await runtime.actors.get('coder'), { update: true })
expectTypeOf<Runtime['close']>().toExtend<(signal: NodeJS.Signals) => unknown>()
