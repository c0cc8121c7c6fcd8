import { userInfo } from 'node:os'
import { expect, test } from 'vitest'
import { FAILS_UNTIL_FIXED, Shell } from './shell.ts'

const event = async (shell: Shell, id: string, type: string) =>
  (await shell.json(0, 'plan', 'events', id)).data.events.filter((each: { type: string }) => each.type === type)

test('a held step is shown whole, and a verdict counts for the request that was shown', async () => {
  const shell = new Shell()
  const held = { approval: true, env: { TARGET_ZONE: 'north' } }
  const steps = [
    { name: 'stage', run: 'touch staged\n# \x1b]0;hidden\x07', ...held },
    { name: 'ship', run: 'touch shipped', ...held },
    { name: 'tell', run: 'touch told', ...held },
  ]
  const { data } = await shell.json(5, ...shell.job({ steps }, '--apply'))
  const { plan_id: id, waiting_for: waitingFor } = data
  expect(waitingFor.details.env).toEqual(held.env)
  const shown = await shell.text('plan', 'status', id)
  expect(shown).toMatch(/│ touch staged\n.*│ # ␛]0;hidden[^]*TARGET_ZONE: north/)
  expect(shown).toContain(`plan approve ${id} --request ${waitingFor.request_id}`)

  const first = ['--request', waitingFor.request_id]
  await shell.json(5, 'plan', 'approve', id, ...first, '--by', 'ops')
  for (const verb of ['approve', 'reject', 'resume']) await shell.json(4, 'plan', verb, id, ...first)
  await shell.json(0, 'plan', 'reject', id, '--reason', 'not today')
  await shell.json(5, 'plan', 'resume', id)
  await shell.json(0, 'plan', 'resume', id)
  const { username } = userInfo()
  expect(await event(shell, id, 'approval.decided')).toMatchObject([
    { approved: true, by: 'ops' },
    { approved: false, by: username, reason: 'not today' },
    { approved: true, by: username },
  ])
  expect(await shell.text('plan', 'events', id)).toContain(`rejected by ${username}: not today`)
  expect(await shell.text('plan', 'artifacts', id)).not.toContain('shipped')
})

test('a plan that was run with --apply is applied after its waits, in the way last asked for', async () => {
  const shell = new Shell()
  const steps = [
    { name: 'gate', run: FAILS_UNTIL_FIXED },
    { name: 'settle', sleep: '2d' },
    { name: 'ci', wait_for: { signal: 'ci', timeout: '3d' } },
    { name: 'use', from: ['ci'], run: 'echo "$PLAN_FROM_CI" > seen', approval: true },
  ]
  const id = await shell.ran(1, { steps }, '--key', 'k')
  shell.fix()
  const asleep = await shell.run(...shell.job({ steps }, '--key', 'k', '--apply', '--branch', 'later'))
  expect(asleep).toMatchObject({ code: 5, stdout: expect.stringMatching(/sleeps at step 2 of 4 until \d{4}-.*\(in /) })
  await shell.json(5, 'plan', 'resume', id)
  const woken = await shell.run('plan', 'resume', id, '--now')
  expect(woken).toMatchObject({ code: 5, stdout: expect.stringContaining('for the signal "ci" until ') })

  await shell.json(2, 'plan', 'signal', id, 'ci', '{green}')
  await shell.json(2, 'plan', 'signal', id, 'ci', '{"id":12345678901234567890}')
  const signal = ['plan', 'signal', id, 'ci', '{"isGreen":true}', '--id', 'delivery']
  await shell.json(0, ...signal)
  expect((await shell.json(5, ...signal, '--run')).data.waiting_for.reason).toBe('approval')
  expect(await event(shell, id, 'signal.received')).toMatchObject([
    { payload: { isGreen: true }, signal_id: 'delivery' },
  ])
  expect((await shell.json(0, 'plan', 'approve', id)).data.applied.branch).toBe('later')
  expect(shell.git('show', 'later:seen').trim()).toBe('{"isGreen":true}')
})

test("a step's own request is shown by name, and only recorded where its actor is missing", async () => {
  const shell = new Shell()
  const runtime = shell.open({
    actors: {
      bot: {
        async execute(_step, ctx) {
          const vm = await ctx.once('create', () => ({ vmId: 7 }), { files: false })
          return ctx.approval('go live', vm)
        },
      },
    },
  })
  await runtime.actions.create({ name: 'job', executionActor: 'bot', steps: [{ name: 'only' }] })
  const plan = await runtime.plans.use('job')
  await plan.execute()

  expect(await shell.text('plan', 'status', plan.id)).toMatch(/approve go live:\n +vmId: 7/)
  expect(await shell.text('plan', 'steps', plan.id)).toMatch(/CALLS[^]*only +not yet +1/)
  expect(await event(shell, plan.id, 'call.recorded')).toMatchObject([{ result: { vmId: 7 } }])
  await shell.json(5, 'plan', 'resume', plan.id)
  const { messages } = await shell.json(5, 'plan', 'approve', plan.id)
  expect(messages[0].text).toContain('The approval is recorded')
  await plan.resume()
  expect((await plan.steps()).steps[0]?.output).toMatchObject({ approved: true })
})

const undoable = (name: string, before = 'true') => ({
  name,
  run: `echo vm-${name} > "$PLAN_OUTPUT"`,
  undo: `${before} && echo "deleted $(cat "$PLAN_OUTPUT")"`,
})

test('a move back lists its undos, shows them run, and exits 1 if one fails', async () => {
  const shell = new Shell()
  const id = await shell.ran(0, { steps: [undoable('a'), undoable('b', FAILS_UNTIL_FIXED), undoable('c')] })
  const [, afterA] = (await shell.json(0, 'plan', 'checkpoints', id)).data.checkpoints
  const rollback = ['plan', 'rollback', id, afterA.checkpoint_id]
  expect(await shell.text(...rollback, '--dry-run')).toMatch(/2 undos, outside the sandbox:\n +c\n.*deleted.*\n +b\n/)
  expect(await shell.text(...rollback, '--dry-run', '--no-undo')).not.toContain('undos')

  const { code, stdout, stderr } = await shell.run(...rollback, '--yes')
  expect([code, stdout]).toEqual([1, expect.stringContaining('stopped while undoing')])
  expect(stderr).toMatch(/│ deleted vm-c\n✓ undo c/)
  expect((await shell.answer('n\n', 'plan', 'retry', id, '--from-start')).stderr).toMatch(/2 undos.*\n +b\n.*\n +a\n/)
  shell.fix()
  const retried = await shell.run('plan', 'retry', id, '--yes')
  expect([retried.code, retried.stderr]).toEqual([0, expect.stringContaining('deleted vm-b')])

  const cancelled = await shell.json(0, 'plan', 'cancel', id, '--no-undo')
  expect(cancelled.messages).toMatchObject([{ text: expect.stringContaining('The undo of "a" was skipped') }])
})

test('a held step is shown with the outputs that it will act on', async () => {
  const shell = new Shell()
  const steps = [
    { name: 'pick', run: 'echo production > "$PLAN_OUTPUT"' },
    { name: 'ship', run: 'echo "$PLAN_FROM_PICK"', from: ['pick'], approval: true },
  ]
  expect((await shell.run(...shell.job({ steps }))).stdout).toMatch(/from:\n +pick:\s+│ production/)
})

test('a dry run names the cancel that going on would finish', async () => {
  const shell = new Shell()
  const id = await shell.ran(0, { steps: [undoable('a'), undoable('b', FAILS_UNTIL_FIXED)] })
  await shell.json(1, 'plan', 'cancel', id)
  expect(await shell.text('plan', 'resume', id, '--dry-run')).toMatch(/To finish +cancel\n2 undos.*\n +b\n.*\n +a\n/)
})
