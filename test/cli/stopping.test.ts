import { expect, test } from 'vitest'
import { at, steps } from '../support/world.ts'
import { Shell, type Surroundings, start, WAITS_UNTIL_FIXED } from './shell.ts'

/** A command that is in the middle of the first of two steps. */
async function busy(surroundings: Surroundings = {}) {
  const shell = new Shell()
  const id = await shell.unstarted({ steps: steps(WAITS_UNTIL_FIXED, 'true') })
  const command = start(['plan', 'execute', id], surroundings)
  await command.prints('waiting')
  return { shell, id, command, status: async () => (await shell.json(0, 'plan', 'status', id)).data }
}

test('Ctrl-C pauses the plan, exits 130 and names the way on', async () => {
  const { shell, id, command, status } = await busy({ isTTY: true, env: { NO_COLOR: '1' } })
  await command.prints('⠋ 1/2 step-0')
  command.send('SIGINT')
  const { code, stdout, stderr } = await command.done
  expect(code).toBe(130)
  expect(stdout).toBe(`! Plan ${id} is paused in execute at step 1 of 2\n  Next: planchart plan resume ${id}\n`)
  expect(stderr.endsWith('\r\x1b[2K')).toBe(true)
  expect((await status()).waiting_for.reason).toBe('command')
  expect([command.io.exit.mock.calls, command.io.eventNames()]).toEqual([
    [],
    ['uncaughtException', 'unhandledRejection'],
  ])
  shell.fix()
  expect(at((await shell.json(0, 'plan', 'resume', id)).data)).toBe('execute/complete')
})

test('a second Ctrl-C leaves at once', async () => {
  const { command } = await busy()
  command.send('SIGINT')
  command.send('SIGINT')
  expect(command.io.exit).toHaveBeenCalledWith(130)
  await command.done
})

test.each(['SIGTERM', 'SIGHUP'] as const)('%s closes the runtime, which pauses the plan', async (signal) => {
  const { command, status } = await busy()
  command.send(signal)
  expect((await command.done).code).toBe(5)
  expect(await status()).toMatchObject({ state: 'paused', waiting_for: { reason: 'shutdown' } })
})

test('Ctrl-C before the work has begun starts none', async () => {
  const shell = new Shell()
  const id = await shell.unstarted({ steps: steps('echo ran >> "$NOTES"') })
  const command = start(['plan', 'execute', id, '--format', 'json'])
  command.send('SIGINT')
  expect(JSON.parse((await command.done).stdout)).toMatchObject({ exit_code: 130, status: 'warn' })
  expect(at((await shell.json(0, 'plan', 'status', id)).data)).toBe('strategize/queued')
})

test('Ctrl-C at a question is a no', async () => {
  const shell = new Shell()
  const id = await shell.ran(0, { steps: steps('echo new > new.txt') })
  const command = start(['plan', 'apply', id], { isTTY: true })
  await command.prints('[y/N]')
  command.send('SIGINT')
  expect([(await command.done).code, shell.read('new.txt')]).toEqual([130, null])
})

test('a plan at work can be read and paused from elsewhere, but not started again', async () => {
  const { shell, id, command } = await busy()
  expect(await shell.text('plan', 'status', id)).toContain('is running in execute at step 1 of 2')
  expect((await shell.json(4, 'plan', 'execute', id)).messages[0].code).toBe('PLAN_OWNED')
  const follower = start(['plan', 'logs', id, '--follow'])
  await follower.prints('waiting')
  expect(at((await shell.json(0, 'plan', 'pause', id, '--now')).data)).toBe('execute/paused')
  expect((await command.done).code).toBe(5)
  expect(await follower.done).toMatchObject({ code: 0, stdout: '▸ step-0\nwaiting\n' })
})

test('following logs ends on Ctrl-C and when the reader leaves, and the plan runs on', async () => {
  const { shell, id, command } = await busy()
  expect((await start(['plan', 'logs', id, '-f'], { stdoutFault: 'EPIPE' }).done).code).toBe(0)
  const follower = start(['plan', 'logs', id, '-f'])
  await follower.prints('waiting')
  follower.send('SIGINT')
  expect((await follower.done).code).toBe(130)
  shell.fix()
  expect((await command.done).code).toBe(0)
})
