import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test, vi } from 'vitest'
import { Plans } from '../../actors/api/plans.ts'
import { ago, duration } from '../../scripts/cli/render/words.ts'
import { steps } from '../support/world.ts'
import { FAILS_UNTIL_FIXED, Shell, start } from './shell.ts'

test("our keys become snake_case, and no user's key does", async () => {
  const shell = new Shell()
  const theirs = { camelCase: [{ errorDetails: { innerKey: 1 } }] }
  const runtime = shell.open({ actors: { 'local/echo': { execute: async () => theirs } } })
  const action = {
    executionActor: 'local/echo',
    arguments: [{ name: 'myList', type: 'list' as const, default: [theirs] }],
    steps: [{ name: 'one', input: theirs }],
  }
  const plan = await shell.plan(runtime, action, {
    projects: [],
    args: { myList: [theirs] },
    labels: { myTeam: 'web' },
  })
  await plan.execute()
  await plan.updateErrorDetails({ retryCount: theirs })
  const data = async (name: string) => (await shell.json(0, 'plan', name, plan.id)).data

  expect(await data('status')).toMatchObject({ labels: { myTeam: 'web' }, error_details: { retryCount: theirs } })
  expect((await data('steps')).steps).toMatchObject([
    { input: theirs, output: theirs, checkpoint_id: expect.any(String) },
  ])
  const { events } = await data('events')
  expect(events[0]).toMatchObject({
    args: { myList: [theirs] },
    given_args: { myList: [theirs] },
    action: { execution_actor: 'local/echo', arguments: [{ default: [theirs] }] },
  })
  expect(events.at(-1).details).toEqual({ retryCount: theirs })
})

test("errors show every try, the advice, and the host's keys on top", async () => {
  const shell = new Shell()
  const retry = { max_retries: 1, initial_delay: '1ms' }
  const id = await shell.unstarted({ retry, steps: steps(`echo busy; ${FAILS_UNTIL_FIXED} || exit 75`) })
  expect(await shell.text('plan', 'errors', id)).toBe('The plan has had no errors.\n')
  expect((await shell.run('plan', 'execute', id)).stderr).toMatch(
    /exited with code 75\n {2}Trying again in 1ms \(1 of 1\)/,
  )
  await (await shell.open().plans.get(id)).updateErrorDetails({ ticketId: 7, error_category: 'billing' })

  expect((await shell.json(0, 'plan', 'errors', id)).data).toMatchObject({
    error_details: { error_category: 'billing', retry_count: 1, ticketId: 7 },
    errors: [{ error_category: 'transient', retry_count: 0 }, { retry_count: 1 }],
    recovery_hints: [{ cli_command: `planchart plan retry ${id}` }],
  })
  expect(await shell.text('plan', 'errors', id)).toMatch(
    /0 of 1 automatic[^]*1 of 1 automatic[^]*│ busy\n\nticketId: 7\n[^]*\n {2}planchart plan retry/,
  )
  shell.fix()
  await shell.json(0, 'plan', 'retry', id, '--yes')
  expect(await shell.text('plan', 'errors', id)).toContain('The plan has moved on')
  expect(await shell.text('plan', 'events', id)).toMatch(/error\.recorded +transient[^]*retry\.scheduled +1 of 1/)
})

test('status, steps and logs tell of a failed validation', async () => {
  const shell = new Shell()
  const action = {
    steps: steps('printf one', 'echo two'),
    validations: [{ name: 'tests', run: 'echo 1 failed; false' }],
  }
  const id = await shell.ran(1, action, '--label', 'team=web')
  expect(await shell.text('plan', 'status', id)).toMatch(
    /stopped in execute\n.*\n +│ 1 failed\n[^]*Sandbox: [^]*Steps +2 of 2 done[^]*Labels +team=web\n/,
  )
  expect(await shell.text('plan', 'steps', id)).toMatch(/^STEP +NAME.*\n✓ 1 +step-0 +\w{26} +printf one\n/)
  expect(await shell.text('plan', 'events', id)).toMatch(/validation\.checked +tests failed/)

  expect(await shell.text('plan', 'logs', id)).toBe('▸ step-0\none\n▸ step-1\ntwo\n▸ tests\n1 failed\n')
  expect(await shell.text('plan', 'logs', id, '--step', 'step-0')).toBe('▸ step-0\none\n')
  expect((await shell.json(0, 'plan', 'logs', id, '--step', '1')).data.logs).toMatchObject([{ step: 1, text: 'two\n' }])
  expect(await shell.run('plan', 'logs', id, '--step', '9')).toMatchObject({
    code: 0,
    stderr: expect.stringMatching(/9 is past the last step.*\nNothing has been printed.\n$/),
  })
  expect((await shell.run('plan', 'logs', id, '--step', '1')).stderr).toContain('counts from 0, so 1 is step 2 of')
  await shell.json(3, 'plan', 'logs', id, '--step', 'other')
})

test('list filters, puts the newest first, and warns of what it cannot read', async () => {
  const shell = new Shell()
  expect(await shell.text('plan', 'list')).toContain('no plans yet')
  const [first, second] = [await shell.unstarted({}, '--label', 'team=web'), await shell.unstarted({})]
  expect((await shell.text('plan', 'list')).split('\n')).toEqual([
    expect.stringMatching(/^PLAN +STATE +STEPS +UPDATED +FOLDER +TITLE$/),
    expect.stringMatching(`^${second}  strategize/queued  0/0 .* A job$`),
    expect.stringMatching(`^${first} .* A job  team=web$`),
    '',
  ])
  const found = async (...flags: string[]) => (await shell.json(0, 'plan', 'list', ...flags)).data.plans
  expect(await found('--limit', '1', '--action', 'job')).toMatchObject([{ plan_id: second }])
  expect(await found('--label', 'team=web', '--phase', 'strategize')).toMatchObject([{ plan_id: first }])
  expect(await shell.text('plan', 'list', '--state', 'errored')).toBe('No plan matches.\n')

  const damaged = [{ planId: first, message: 'Its record is damaged' }]
  vi.spyOn(Plans.prototype, 'list').mockResolvedValueOnce({ plans: [], damaged })
  expect((await shell.json(0, 'plan', 'list')).messages).toEqual([{ level: 'warn', text: 'Its record is damaged' }])
})

test('a piped diff is a patch that git takes, and on a terminal it is only text', async () => {
  const shell = new Shell()
  const files = { 'ansi.txt': '\\033[2Jé\\r\\n', 'latin.txt': 'caf\\351\\n', 'blob.bin': '\\0\\1\\2' }
  const commands = Object.entries(files).map(([name, content]) => `printf '${content}' > ${name}`)
  const id = await shell.ran(0, { steps: steps(...commands, 'echo bye > README.md') })
  const { sandbox_path: sandbox, last_checkpoint_id: last } = (await shell.json(0, 'plan', 'status', id)).data

  shell.git('apply', shell.write('plan.patch', await shell.text('plan', 'diff', id, '--format', 'rich'), shell.root))
  for (const name of Object.keys(files)) {
    expect(readFileSync(join(shell.project, name))).toEqual(readFileSync(join(sandbox, name)))
  }
  const { stdout } = await shell.answer('', 'plan', 'diff', id)
  expect(stdout).toMatch(/-hello\n\+bye\n[^]*\+␛\[2Jé␍\n[^]*Binary file\n/)
  expect((await shell.answer('', 'plan', 'diff', id, '--from', last, '--to', last)).stdout).toBe('No files differ.\n')
})

test("users' escapes never reach the terminal, in any format", async () => {
  const shell = new Shell()
  const text = 'a\x1b]0;title\x07b\x1b[2Jc\x9b2J'
  const action = { description: text, steps: [{ name: text, run: `printf '${text}'; false` }] }
  const id = await shell.unstarted(action, '--label', `note=${text}`)
  const reads = ['status', 'steps', 'errors', 'events', 'logs'].map((name) => ['plan', name, id])
  for (const argv of [['plan', 'execute', id], ...reads, ['action', 'show', 'job'], ['plan', 'status', text], [text]]) {
    for (const format of ['plain', 'json', 'yaml']) {
      const { stdout, stderr } = await start([...argv, '--format', format], { isTTY: true }).done
      expect(stdout + stderr, argv.join(' ')).not.toMatch(/[^\P{Cc}\n]/u)
    }
  }
  expect((await shell.json(0, 'plan', 'status', id)).data.labels).toEqual({ note: text })
})

test('colour is for terminals, unless NO_COLOR is set', async () => {
  const id = await new Shell().unstarted({})
  const isColored = async (surroundings: object, ...flags: string[]) =>
    (await start(['plan', 'status', id, ...flags], surroundings).done).stdout.includes('\x1b[')
  expect(await isColored({ isTTY: true })).toBe(true)
  expect(await isColored({}, '--format', 'rich')).toBe(true)
  expect(await isColored({})).toBe(false)
  expect(await isColored({ isTTY: true }, '--format', 'plain')).toBe(false)
  expect(await isColored({ isTTY: true, env: { NO_COLOR: '1' } })).toBe(false)
  expect(await isColored({ isTTY: true, env: { TERM: 'dumb' } })).toBe(false)
})

test('times are as exact as a person cares about', () => {
  expect([12, 1234, 95_000, 600_000, 7_200_000, 3e8].map(duration)).toEqual(['12ms', '1.2s', '95s', '10m', '2h', '3d'])
  expect(ago(new Date(Date.now() - 3.5 * 3_600_000).toISOString())).toBe('3h ago')
})
