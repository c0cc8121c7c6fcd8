import { expect, test } from 'vitest'
import { at, steps } from '../support/world.ts'
import { Shell, start, WAITS_UNTIL_FIXED } from './shell.ts'

const TWO_FILES = { steps: steps('echo a > a', 'echo b > b') }

test('a held step is shown in full, and only a person approves it', async () => {
  const shell = new Shell()
  const id = await shell.unstarted({ steps: [{ name: 'deploy', run: 'echo one\necho two', approval: true }] })
  const held = await shell.run('plan', 'execute', id)
  expect(held.code).toBe(5)
  expect(held.stdout).toContain('  The step is deploy:\n    │ echo one\n    │ echo two\n  Next: planchart plan approve')
  expect((await shell.json(5, 'plan', 'prompt', id, 'Go on', '--run')).data.waiting_for.reason).toBe('approval')
  expect(await shell.text('plan', 'status', id)).toContain('The step is deploy')
  expect(at((await shell.json(0, 'plan', 'resume', id)).data)).toBe('execute/complete')
})

test('status shows the question, what was used and the budget; prompt answers', async () => {
  const shell = new Shell()
  const execute = (_step, ctx) => {
    ctx.reportUsage({ inputTokens: 1200, outputTokens: 34, cost: 0.0125 })
    ctx.requestInput('Which colour?')
  }
  const plan = await shell.plan(
    shell.open({ actors: { agent: { execute } } }),
    {
      steps: [{ name: 'ask', actor: 'agent' }, ...steps('true')],
      budget: { maxSteps: 9, maxTokens: 50_000, maxCost: 2, maxDuration: '90m' },
    },
    { projects: [] },
  )
  await plan.execute()
  const status = await shell.text('plan', 'status', plan.id)
  expect(status).toContain('waits for an answer\n    │ Which colour?\n')
  expect(status).toMatch(/Used .*, 1,234 tokens \(1,200 in, 34 out\), cost 0\.0125\n/)
  expect(status).toMatch(/Budget +90m, 50,000 tokens, cost 2\.00, 9 steps\n/)
  expect(status).toMatch(/STEP +TIME +TOKENS +COST\n +1 ask +\S+ +1,234 +0\.0125\n/)
  expect((await shell.json(5, 'plan', 'execute', plan.id)).messages[0].text).toContain('Which colour?')

  expect(await shell.text('plan', 'prompt', plan.id, 'Green')).toContain('Noted')
  expect(at((await shell.json(0, 'plan', 'prompt', plan.id, 'Dark green', '--run')).data)).toBe('execute/complete')
  expect(await shell.text('plan', 'events', plan.id)).toMatch(
    /input\.requested +Which colour\?[^]*plan\.prompted +Green/,
  )
})

test('a fork goes its own way, a draft gets a branch, and an approval holds for one checkpoint', async () => {
  const shell = new Shell()
  const id = await shell.ran(0, TWO_FILES)
  const [first, second] = (await shell.json(0, 'plan', 'steps', id)).data.steps.map((step) => step.checkpoint_id)
  expect(await shell.text('plan', 'artifacts', id)).toBe('CHANGE  BY      FILE\nadded   step-0  a\nadded   step-1  b\n')

  const fork = (await shell.json(0, 'plan', 'fork', id, first)).data
  expect([at(fork), fork.last_completed_step, fork.plan_id === id]).toEqual(['execute/queued', 0, false])
  expect(await shell.text('plan', 'branch', fork.plan_id, 'draft', '-m', 'Half')).toContain('The branch draft is at')
  expect(shell.git('show', '--name-only', '--format=%s', 'draft')).toBe('Half\n\na')

  const refused = await shell.json(4, 'plan', 'apply', id, '--yes', '--expect-checkpoint', first)
  expect([refused.messages[0].code, at(refused.data)]).toEqual(['ILLEGAL_STATE', 'execute/complete'])
  await shell.json(0, 'plan', 'apply', id, '--yes', '--expect-checkpoint', second)
  expect(shell.read('b')).toBe('b\n')
})

test('pause --now --keep leaves what the step has written', async () => {
  const shell = new Shell()
  const running = start(shell.job({ steps: steps(`echo half > draft; ${WAITS_UNTIL_FIXED}`) }))
  await running.prints('waiting')
  const id = (await shell.json(0, 'plan', 'list')).data.plans[0].plan_id
  expect((await shell.json(2, 'plan', 'pause', id, '--keep')).messages[0].text).toBe('--keep needs --now')
  const { data } = await shell.json(0, 'plan', 'pause', id, '--now', '--keep')
  expect([(await running.done).code, shell.read('draft', data.sandbox_path)]).toEqual([5, 'half\n'])
})

test('an invariant from the command line undoes the step that breaks it', async () => {
  const shell = new Shell()
  await shell.json(
    0,
    'invariant',
    'add',
    'Hands off',
    '--global',
    '--protect',
    '*.md',
    '--protect',
    'x',
    '--check',
    'test ! -e b',
  )
  expect(await shell.text('invariant', 'list')).toContain('Hands off  check: test ! -e b  protects: *.md x')
  for (const run of ['rm README.md', 'touch b']) {
    const { data } = await shell.json(1, ...shell.job({ steps: steps(run) }))
    expect(data.error_details.error_category).toBe('invariant')
    expect(await shell.text('plan', 'artifacts', data.plan_id)).toBe('The plan has changed no files.\n')
  }
})

test('a profile is added, made the default, and removed', async () => {
  const shell = new Shell()
  const profile = (...argv: string[]) => shell.text('automation-profile', ...argv)
  const file = shell.write('bold.yaml', 'name: bold\ndescription: Unattended\nexecute: auto\napply: 0.9\n', shell.root)
  expect(await profile('add', '--config', file)).toContain('Added the automation profile bold')
  await shell.json(4, 'automation-profile', 'add', '--config', file)
  await profile('default', 'bold')
  expect(await profile('list')).toMatch(/bold \(default\) +auto +auto +confidence ≥ 0\.9 +Unattended/)
  expect(await profile('show', 'bold')).toMatch(/Apply +confidence ≥ 0\.9/)
  const { data } = await shell.json(0, 'plan', 'execute', await shell.unstarted({ steps: steps('true') }))
  expect([data.automation_profile, data.state]).toEqual(['bold', 'applied'])

  await shell.json(4, 'automation-profile', 'remove', 'bold')
  await profile('default', 'manual')
  await profile('remove', 'bold')
  await shell.json(3, 'automation-profile', 'show', 'bold')
})
