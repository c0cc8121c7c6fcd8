import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { Shell, start } from '../cli/shell.ts'
import { steps } from '../support/world.ts'

test('`ui` prints one envelope once it listens, and serves until Ctrl-C', async () => {
  const shell = new Shell()
  const ui = start(['ui', '--format', 'json', '--data-dir', shell.dataDir])
  await ui.prints('duration_ms')
  const url = new URL(JSON.parse(ui.output.stdout).data.url)
  const headers = { authorization: `Bearer ${url.searchParams.get('token')}` }
  const advice = await (await fetch(new URL('/api/start', url), { headers })).json()
  expect(advice).toBe(`planchart run hello.yaml --data-dir ${shell.dataDir}`)
  expect((await shell.json(1, 'ui', '--port', url.port)).messages[0].text).toContain('another program has it')

  ui.send('SIGINT')
  const { code, stdout } = await ui.done
  expect([code, JSON.parse(stdout)]).toMatchObject([130, { command: 'ui', status: 'ok' }])
})

test('`ui` tells a person where the page is, and refuses a port that is none', async () => {
  const shell = new Shell()
  const ui = start(['ui'])
  await ui.prints('Planchart is at http://127.0.0.1:')
  ui.send('SIGTERM')
  await ui.done
  expect((await shell.json(2, 'ui', '--port', 'eighty')).messages[0].text).toMatch(/^--port must be a whole number/)
})

test('`plan status` and `chart` show the activity of a plan that another process runs', async () => {
  const shell = new Shell()
  const flag = join(shell.dataDir, 'go')
  const run = `until [ -e '${flag}' ]; do sleep 0.05; done`
  const id = await shell.unstarted({ steps: steps('true'), validations: [{ name: 'slow', run }] })
  const running = start(['plan', 'execute', id, '--data-dir', shell.dataDir])
  const activity = async () => (await shell.json(0, 'plan', 'status', id)).data.activity
  await expect.poll(activity, { timeout: 20_000 }).toBe('validating')

  expect(await shell.text('plan', 'status', id)).toMatch(/is validating its work\n[^]*Activity:? +validating\n/)
  expect(JSON.parse(await shell.text('chart', '--as', 'json', '--plan', id)).plan.activity).toBe('validating')
  const svg = await shell.text('chart', '--as', 'svg', '--plan', id)
  expect([...svg.matchAll(/"activity current">[^]*?>(\w+)<\/text>/g)].map((match) => match[1])).toEqual(['validating'])

  writeFileSync(flag, '')
  await running.done
  expect(await activity()).toBeNull()
  expect(await shell.text('plan', 'status', id)).not.toContain('Activity')
})

test('`chart` writes each format, and traces a plan on it', async () => {
  const shell = new Shell()
  expect(await shell.text('chart')).toMatch(/^stateDiagram-v2\n[^]*execute_errored --> execute_queued: RETRY, RESUME\n/)
  expect(JSON.parse(await shell.text('chart', '--as', 'json')).transitions).toContainEqual({
    from: 'apply/constrained',
    event: 'RETRY',
    to: 'apply/queued/starting',
  })

  const id = await shell.unstarted({ steps: steps('false') })
  await shell.json(1, 'plan', 'execute', id)
  const traced = async (as: string) => (await shell.json(0, 'chart', '--as', as, '--plan', id)).data.text
  expect(await traced('mermaid')).toMatch(/execute_errored: INTERRUPT, FAILED ✓\n[^]*class execute_errored current$/)
  expect(await traced('svg')).toContain('data-state="execute/errored" aria-current="true"')
  const { plan, states } = JSON.parse(await traced('json'))
  expect(plan.boxes.slice(-4)).toEqual(['execute/queued', 'execute/gate', 'execute/processing', 'execute/errored'])
  expect(plan.path.slice(-4).map((state) => state.split('/').at(-1))).toEqual([
    'starting',
    'checking',
    'working',
    'errored',
  ])
  expect(states.map((state) => state.id)).toEqual(expect.arrayContaining(plan.path))
  await shell.json(2, 'chart', '--as', 'png')
  await shell.json(3, 'chart', '--plan', 'ZZZZZZ')
})
