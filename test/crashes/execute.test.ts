import { expect, test } from 'vitest'
import { isAlive, Site } from '../processes/site.ts'
import { killRepeatedly } from '../soak/kills.ts'
import { at, checkpointOf, eventsOf, steps, until } from '../support/world.ts'

const logs = (word: string) => `echo ${word} >> $NOTES; echo ${word} >> log`

test('a step that outlives its owner is ended before it runs again, under the same key and on clean files', async () => {
  const site = new Site()
  const second = `echo two >> log; echo $$ > $NOTES.pid; echo $PLAN_IDEMPOTENCY_KEY >> $NOTES
    test -e $NOTES.released || while test -d "$HOME"; do sleep 0.05; done`
  const plan = await site.plan(site.open(), { steps: steps(logs('one'), second) })
  const owner = site.cli('plan', 'execute', plan.id)
  const key = await until(() => site.noted()[1])
  const survivor = Number(site.read('notes.pid', site.root))
  await owner.kill()

  const { events } = await plan.events()
  const { data } = await site.json(0, 'plan', 'status', plan.id)
  expect([at(data), data.error_details.error_category]).toEqual(['execute/errored', 'interrupted'])
  expect([isAlive(survivor), await plan.events()]).toEqual([true, { events }])

  site.release()
  const resumed = (await site.json(0, 'plan', 'resume', plan.id)).data
  expect([isAlive(survivor), site.noted()]).toEqual([false, ['one', key, key]])
  expect(site.read('log', resumed.sandbox_path)).toBe('one\ntwo\n')
  expect((await plan.checkpoints()).checkpoints.map(({ kind }) => kind)).toEqual(['base', 'step', 'partial', 'step'])
})

test.each(['checkpoint.staged', 'checkpoint.committed', 'step.captured'])(
  'a step that is killed at %s is not finished, and its second run starts clean',
  async (dieAt) => {
    const site = new Site()
    const plan = await site.plan(site.open(), { steps: steps(logs('one'), logs('two')) })
    await site.crash({ planId: plan.id, method: 'execute', dieAt, nth: 2 })
    expect([(await plan.status()).lastCompletedStep, site.noted()]).toEqual([0, ['one', 'two']])

    site.write('README.md', 'edited since\n')
    await plan.resume()
    await plan.apply()
    expect([site.noted(), site.read('log')]).toEqual([['one', 'two', 'two'], 'one\ntwo\n'])
    expect(site.git('status', '--porcelain')).toBe(' M README.md')
  },
)

test.each(['restore.started', 'restore.wrote-files'])(
  'a rollback that is killed at %s stands, and neither it nor a later edit by hand is lost',
  async (dieAt) => {
    const site = new Site()
    const plan = await site.plan(site.open(), { steps: steps(logs('one'), `${logs('two')}; touch extra`) })
    const { sandboxPath } = await plan.execute()
    const target = await checkpointOf(plan, 0)
    await site.crash({ planId: plan.id, method: 'rollback', args: [target], dieAt })
    expect(await plan.status()).toMatchObject({ state: 'queued', lastCheckpointId: target })

    site.write('mine', 'by hand\n', sandboxPath)
    await plan.resume()
    expect([site.noted(), site.read('log', sandboxPath)]).toEqual([['one', 'two', 'two'], 'one\ntwo\n'])
    const saved = (await plan.checkpoints()).checkpoints.find(({ kind }) => kind === 'partial')
    expect(site.git('-C', String(sandboxPath), 'show', `${saved?.sandboxRef}:mine`)).toBe('by hand')
  },
)

test('a kill during a backoff leaves the error history whole', async () => {
  const site = new Site({ git: false })
  const action = {
    steps: steps('echo one >> $NOTES', 'test -e $NOTES.released || exit 75'),
    retry: { initialDelay: '1h', maxDelay: '1h' },
  }
  const plan = await site.plan(site.open(), action, { projects: [] })
  await plan.updateErrorDetails({ ticket: 7 })
  const owner = site.cli('plan', 'execute', plan.id)
  await until(async () => (await eventsOf(plan, 'retry.scheduled')).length > 0)
  await owner.kill()

  site.release()
  expect([at(await plan.resume()), site.noted()]).toEqual(['execute/complete', ['one']])
  const { errors, errorDetails } = await plan.errors()
  expect([errors.map(({ errorCategory }) => errorCategory), errorDetails?.ticket]).toEqual([
    ['transient', 'interrupted'],
    7,
  ])
})

test('recover resumes what a crash interrupted, and gives up on a plan that has killed its host three times', async () => {
  const site = new Site({ git: false })
  const runtime = site.open()
  const recover = async () => JSON.parse((await site.host({ method: 'recover' }).done).stdout)
  const deadly = await site.plan(runtime, { executionActor: 'local/deadly', steps: [{ name: 'a' }] }, { projects: [] })
  await site.crash({ planId: deadly.id, method: 'execute' })
  await site.crash({ method: 'recover' })
  await site.crash({ method: 'recover' })
  const innocent = await site.plan(runtime, { name: 'other', steps: steps('true') }, { projects: [] })
  await site.crash({ planId: innocent.id, method: 'execute', dieAt: 'strategize.working' })

  expect(await recover()).toMatchObject({
    resumed: [{ planId: innocent.id, phase: 'execute', state: 'complete' }],
    abandoned: [{ planId: deadly.id, state: 'errored' }],
  })
  expect(site.noted()).toEqual(['ran', 'ran', 'ran'])

  site.release()
  await site.host({ planId: deadly.id, method: 'resume' }).done
  expect(at(await deadly.status())).toBe('execute/complete')
})

test('kills at random moments lose and repeat nothing', { timeout: 240_000 }, async () => {
  expect(await killRepeatedly(4, 1)).toMatchObject({ kills: 4 })
})
