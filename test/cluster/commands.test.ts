import { join } from 'node:path'
import { expect, test } from 'vitest'
import { shellQuote } from '../../machines/model/shell-quote.ts'
import { withoutPassword } from '../../store/postgres/address.ts'
import { FAILS_UNTIL_FIXED, start } from '../cli/shell.ts'
import { at, steps } from '../support/world.ts'
import { HOLD, note, Team } from './team.ts'

async function startWorker(team: Team) {
  const worker = start(['worker', '--concurrency', '2'], { env: { PLANCHART_STORE: team.url } })
  await worker.prints('is ready')
  return worker
}

test('a detached run exits at once, `plan wait` exits as it would have, and SIGTERM ends the worker', async () => {
  const team = await Team.gather()
  const store = ['--store', team.url]
  const job = team.job({ steps: steps(FAILS_UNTIL_FIXED, 'echo new > file') }, '--apply', '--detach', '--key', 'k')
  const { data } = await team.json(0, ...job, ...store)
  expect(data.next_commands[0]).toBe(
    `planchart plan wait ${data.plan_id} --store ${shellQuote(withoutPassword(team.url))}`,
  )
  expect((await team.json(0, ...job, ...store)).data).toMatchObject({ plan_id: data.plan_id, state: 'queued' })

  const worker = await startWorker(team)
  const wait = async (exitCode: number) => at((await team.json(exitCode, 'plan', 'wait', data.plan_id, ...store)).data)
  expect(await wait(1)).toBe('execute/errored')
  team.fix()
  await team.json(0, 'plan', 'retry', data.plan_id, '--yes', '--detach', ...store)
  expect(await wait(0)).toBe('execute/complete')
  await team.json(0, 'plan', 'apply', data.plan_id, '--yes', '--detach', ...store)
  expect([await wait(0), team.read('file')]).toEqual(['apply/applied', 'new\n'])
  expect((await team.json(0, ...job, ...store)).data.state).toBe('applied')

  worker.send('SIGTERM')
  expect(await worker.done).toMatchObject({ code: 0, stdout: '✓ Stopped after 3 plans.\n' })
})

test('Ctrl-C ends only the waiting, and a second signal cuts a drain short', async () => {
  const team = await Team.gather()
  const plan = await team.bare({ steps: steps(`${note('ran')}; ${HOLD}`) })
  const worker = await startWorker(team)
  await team.json(0, 'plan', 'execute', plan.id, '--detach', '--store', team.url)
  const waiting = start(['plan', 'wait', plan.id, '--store', team.url])
  await team.hears(1)
  waiting.send('SIGINT')
  expect([(await waiting.done).code, at(await plan.status())]).toEqual([130, 'execute/processing'])

  worker.send('SIGINT')
  await worker.prints('Letting running steps finish')
  worker.send('SIGINT')
  expect((await worker.done).code).toBe(0)
  expect(await plan.status()).toMatchObject({ state: 'queued', waitingFor: { reason: 'slot' } })
})

test('plans move to PostgreSQL and back, and neither store collects the files of the other', async () => {
  const team = await Team.gather()
  const [there, back] = [join(team.root, 'there.planchart'), join(team.root, 'back.planchart')]
  const store = ['--store', team.url]
  const id = await team.ran(1, { steps: steps(`${note('one')}; echo 1 > a`, `${FAILS_UNTIL_FIXED} && echo 2 > b`) })
  expect((await team.json(0, 'gc', ...store)).data.leftovers).toEqual([])
  await team.json(0, 'export', '--out', there)
  await team.json(0, 'import', there, ...store)
  team.fix()
  await team.json(0, 'plan', 'retry', id, '--yes', ...store)
  expect((await team.json(0, 'doctor', ...store)).data.findings).toEqual([])
  await team.json(0, 'export', '--out', back, ...store)

  const elsewhere = ['--data-dir', join(team.root, 'elsewhere')]
  await team.json(0, 'import', back, ...elsewhere)
  expect((await team.json(0, 'plan', 'logs', id, ...elsewhere)).data).toEqual(
    (await team.json(0, 'plan', 'logs', id, ...store)).data,
  )
  await team.json(0, 'plan', 'apply', id, '--yes', ...elsewhere)
  expect([team.read('a'), team.read('b'), team.noted()]).toEqual(['1\n', '2\n', ['one']])
})

test('the password shows in no output, and no step gets it', async () => {
  const team = await Team.gather()
  const { password } = new URL(team.url)
  const plan = await team.bare({ steps: steps('env; false') })
  const worker = await team.worker({ env: () => ({ PATH: process.env.PATH, PLANCHART_STORE: team.url }) })
  await plan.execute({ detach: true })
  await plan.wait()
  await worker.close()

  const refused = await team.run('plan', 'list', '--store', team.url.replace(password, `${password}x`))
  expect(refused).toMatchObject({ code: 1, stderr: expect.stringContaining('password authentication failed') })
  const outputs = [refused, await team.run('plan', 'list', `--stor=${team.url}`)]
  for (const words of [['doctor'], ['plan', 'logs', plan.id], ['plan', 'errors', plan.id], ['plan', 'wait', plan.id]]) {
    outputs.push(await team.run(...words, '--store', team.url))
  }
  expect(JSON.stringify(outputs)).toContain('PLAN_ID=')
  expect(JSON.stringify(outputs)).not.toContain(password)
})
