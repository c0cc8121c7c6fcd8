import { expect, test } from 'vitest'
import { steps } from '../support/world.ts'
import { Shell } from './shell.ts'

test('arguments and included .env files are masked in progress, logs, errors and warnings', async () => {
  const shell = new Shell()
  shell.write('.gitignore', '.env\nconfig/\n')
  shell.commit()
  shell.write('.env', 'NODE_ENV=production\nexport STRIPE="made-up-1111" # live\n')
  shell.write('config/prod.env', 'MAILER=made-up-2222\n')
  const print = 'cat .env config/prod.env; echo "$PLAN_ARG_API_TOKEN $PLAN_ARG_VERSION"'
  const action = {
    arguments: [{ name: 'api_token' }, { name: 'version' }],
    setup: print,
    steps: steps(print),
    validations: [{ name: 'check', run: `${print}; false` }],
  }
  const flags = [
    '--include',
    '.env',
    '--include',
    'config',
    '--arg',
    'api_token=made-up-3333',
    '--arg',
    'version=1.2.0-beta',
  ]
  const { stdout, stderr } = await shell.run(...shell.job(action, ...flags), '--format', 'json')
  const id = JSON.parse(stdout).data.plan_id
  for (const text of [stdout + stderr, await shell.text('plan', 'logs', id), await shell.text('plan', 'errors', id)]) {
    expect(text).not.toContain('made-up')
    for (const shown of ['NODE_ENV=production', 'MAILER=***', '*** 1.2.0-beta']) expect(text).toContain(shown)
  }
})

test("a child masks its parent's secret, also under another name", async () => {
  const shell = new Shell()
  const child = { name: 'child', arguments: [{ name: 'value' }], steps: steps('echo "got $PLAN_ARG_VALUE"') }
  await shell.json(0, 'action', 'create', '--config', shell.write('child.json', JSON.stringify(child), shell.root))
  const children = [{ name: 'one', action: 'child', args: { value: 'made-up-1111' } }]
  const parent = { arguments: [{ name: 'token' }], steps: [{ name: 'spawn', children: { plans: children } }] }
  const { data } = await shell.json(0, ...shell.job(parent, '--arg', 'token=made-up-1111'))
  expect(await shell.text('plan', 'logs', data.child_plans[0].plan_id)).toContain('got ***')
})

test('a refusal does not quote a secret argument', async () => {
  const shell = new Shell()
  const action = { arguments: [{ name: 'token', validation_pattern: 'tk-.*' }], steps: steps('true') }
  const secret = `token=made-up-${'1'.repeat(200)}`
  for (const [cause, ...flags] of [
    ['must match tk-.*', '--arg', secret],
    ['"token" is given twice', '--arg', 'token=tk-1', '--arg', secret],
    ['Unknown option', `--args=${secret}`],
  ] as const) {
    const [{ text }] = (await shell.json(2, ...shell.job(action, ...flags))).messages
    expect(text).toContain(cause)
    expect(text).not.toContain('made-up')
  }
})
