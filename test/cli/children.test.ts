import { expect, test } from 'vitest'
import { at, steps } from '../support/world.ts'
import { Shell } from './shell.ts'

async function register(shell: Shell, action: { name: string; [key: string]: unknown }) {
  const file = shell.write(`${action.name}.json`, JSON.stringify(action), shell.root)
  await shell.json(0, 'action', 'create', '--config', file, '--update')
}

const leaf = (run: string) => ({ name: 'leaf', arguments: [{ name: 'fileName' }], steps: steps(run) })
const child = (name: string) => ({ name, action: 'leaf', args: { fileName: name } })
const brood = (...plans: object[]) => ({ name: 'split', children: { mode: 'sequential', plans } })

test('progress, status and list follow a family, and a key takes up a mended child', async () => {
  const shell = new Shell()
  await register(shell, leaf('echo "I am $PLAN_ARG_FILENAME" && test "$PLAN_ARG_FILENAME" = db && touch db'))
  await register(shell, { name: 'branch', steps: [brood(child('db'))] })
  const job = shell.job({ steps: [brood({ name: 'api', action: 'branch' }, child('web'))] }, '--key', 'k')
  const { code, stderr } = await shell.run(...job)
  const [id = ''] = /\w{26}/.exec(stderr) ?? []
  expect(code).toBe(1)
  const lines = stderr.replaceAll(/ {2}[\d.]+m?s$/gm, '').split('\n')
  expect(lines.filter((line) => line.startsWith('  api'))).toEqual([
    '  api ▸ 1/1 split',
    '  api/db ▸ 1/1 step-0',
    '  api/db   │ I am db',
    '  api/db ✓ 1/1 step-0',
    '  api/db ✓ merged  1 file',
    '  api ✓ 1/1 split',
    '  api ✓ merged  1 file',
  ])
  expect(lines.slice(-3, -1)).toEqual([
    '  web ✗ 1/1 step-0  exited with code 1',
    expect.stringMatching(/^✗ 1\/1 split/),
  ])

  expect(await shell.text('plan', 'status', id)).toMatch(
    /\n {2}✓ api .*applied.*\n {2}└─ ✓ db .*\n {2}✗ web .*errored +0\/1 +Step "step-0" exited with code 1\n$/,
  )
  expect(await shell.text('plan', 'list')).toMatch(/project +A job\n.* ├─ api .*\n.* │ {2}└─ db .*\n.* └─ web .*\n$/)
  expect(await shell.text('plan', 'list', '--state', 'applied')).toContain(`local/branch for plan ${id}`)
  expect(JSON.stringify((await shell.json(0, 'plan', 'events', id)).data)).toContain('"args":{"fileName":"web"}')

  shell.write('leaf.json', JSON.stringify(leaf('touch "$PLAN_ARG_FILENAME"')), shell.root)
  const again = await shell.run(...job, '--apply')
  expect(again.stderr).toContain('  web ✓ merged  1 file')
  expect(again.stderr).not.toContain('api')
  expect([again.code, shell.git('ls-files')]).toEqual([0, 'README.md\ndb\nweb'])
})

test("a held child holds its parent, which names the child's approval first", async () => {
  const shell = new Shell()
  await register(shell, { name: 'risky', steps: [{ name: 'deploy', run: 'touch done', approval: true }] })
  const job = shell.job({ steps: [brood({ name: 'ship', action: 'risky' })] }, '--key', 'k')
  const { data } = await shell.json(5, ...job)
  const childId = data.child_plans[0].plan_id
  expect([data.waiting_for.reason, data.next_commands[0]]).toEqual(['children', `planchart plan resume ${childId}`])
  expect(await shell.text('plan', 'status', data.plan_id)).toMatch(
    /waits for its children[^]*! ship .*waits for approval/,
  )
  const { stdout, stderr } = await shell.run('plan', 'resume', data.plan_id)
  expect(stdout).toMatch(new RegExp(`│ touch done[^]*Next: planchart plan approve ${childId} --request`))
  expect(stdout + stderr).not.toContain(`plan resume ${childId}`)
  expect(await shell.text('plan', 'resume', childId)).toContain(`1 file merged into plan ${data.plan_id}`)
  expect(at((await shell.json(0, ...job)).data)).toBe('execute/complete')
})

test("a child's action that is not registered is named, with the way to register it", async () => {
  const shell = new Shell()
  const { data } = await shell.json(1, 'plan', 'execute', await shell.unstarted({ steps: [brood(child('db'))] }))
  expect(data.error_message).toContain('There is no action named local/leaf')
  expect(data.error_details.recovery_hint).toContain('planchart action create --config FILE')
})
