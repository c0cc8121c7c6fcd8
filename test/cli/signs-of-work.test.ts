import { Writable } from 'node:stream'
import { afterEach, expect, test, vi } from 'vitest'
import type { WatchEvent } from '../../index.ts'
import { Progress } from '../../scripts/cli/render/progress.ts'
import { Screen } from '../../scripts/cli/render/screen.ts'
import { Shell, start, WAITS_UNTIL_FIXED } from './shell.ts'

afterEach(() => void vi.useRealTimers())

test.each([
  [false, '▸ setup\n'],
  [true, ' setup'],
])('a setup that prints nothing is named while it runs (terminal: %s)', async (isTTY, sign) => {
  const shell = new Shell()
  const job = shell.job({ setup: `{ ${WAITS_UNTIL_FIXED}; } > /dev/null` })
  const cli = start(job, { isTTY, typed: 'n\n', env: { NO_COLOR: '1' } })
  await cli.prints(sign)
  shell.fix()
  expect((await cli.done).code).toBe(0)
})

test('with no terminal, silence brings reminders, ever more rarely, until the work ends', () => {
  vi.useFakeTimers()
  let printed = ''
  const stream = new Writable({ write: (chunk, _encoding, done) => done(void (printed += chunk)) })
  const progress = new Progress(new Screen(stream, { hasColor: false, isLive: false }), 1, '')
  const show = (event: object) => progress.show({ at: new Date().toISOString(), ...event } as WatchEvent)
  show({ type: 'try.started', label: 'review' })
  vi.advanceTimersByTime(35_000)
  show({ type: 'step.output', label: 'review', text: 'reading\n' })
  vi.advanceTimersByTime(10_000)
  show({ type: 'validation.checked', name: 'review', passed: true })
  vi.advanceTimersByTime(600_000)
  expect(printed.split('\n')).toEqual([
    '▸ review',
    '  … review is still at work, 11s',
    '  … review is still at work, 31s',
    '  │ reading',
    '  … review is still at work, 45s',
    '✓ validation review',
    '',
  ])
})

test('status during a backoff has the error and the time of the next try', async () => {
  const shell = new Shell()
  const retry = { initial_delay: '1h', max_delay: '1h' }
  const id = await shell.unstarted({ retry, steps: [{ name: 'fetch', run: 'echo busy; exit 75' }] })
  const cli = start(['plan', 'execute', id])
  await cli.prints('Trying again')
  const { retry_at } = (await shell.json(0, 'plan', 'status', id)).data
  expect(Date.parse(retry_at)).toBeGreaterThan(Date.now() + 600_000)
  expect(await shell.text('plan', 'status', id)).toContain(
    `at step 1 of 1\n  Step "fetch" exited with code 75\n    │ busy\n  Retry 1 of 3 is due at ${retry_at.slice(0, 19)}Z (in `,
  )
  cli.send('SIGINT')
  await cli.done
  expect((await shell.json(0, 'plan', 'status', id)).data.retry_at).toBeNull()
})

test('a step whose signal has come is paused at, and not before', async () => {
  const shell = new Shell()
  const id = await shell.unstarted({ steps: [{ name: 'ci', wait_for: 'ci' }] })
  await shell.json(5, 'plan', 'execute', id)
  await shell.json(0, 'plan', 'signal', id, 'ci')
  expect(await shell.text('plan', 'status', id)).toContain('is paused in execute at step 1 of 1')
})

test('the advice for a step that needs a rejected one leads on', async () => {
  const shell = new Shell()
  const steps = [
    { name: 'create', run: 'echo vm > "$PLAN_OUTPUT"', approval: true },
    { name: 'between', run: 'true' },
    { name: 'deploy', from: ['create'], run: 'test "$PLAN_FROM_CREATE" = vm' },
  ]
  const id = await shell.unstarted({ steps })
  await shell.json(5, 'plan', 'execute', id)
  expect(await shell.text('plan', 'reject', id)).toContain('paused in execute before step 1 of 2')
  const { next_commands: advice, error_message } = (await shell.json(1, 'plan', 'resume', id)).data
  expect(error_message).toContain('"create", which was rejected')
  expect(advice).toEqual([expect.stringContaining(' rollback '), `planchart plan retry ${id} --reload`])
  await shell.json(0, ...advice[0].split(' ').slice(1), '--yes')
  await shell.json(5, 'plan', 'execute', id)
  await shell.json(0, 'plan', 'approve', id)
})
