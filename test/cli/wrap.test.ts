import { existsSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test, vi } from 'vitest'
import { until } from '../support/world.ts'
import { Shell, start, WAITS_UNTIL_FIXED } from './shell.ts'

function wrap(world: Shell, script: string, ...flags: string[]) {
  return ['wrap', '--project', world.project, '--format', 'json', ...flags, '--', 'sh', '-c', script]
}

async function result(exitCode: number, argv: string[]) {
  const { code, stdout } = await start(argv).done
  expect(code, stdout).toBe(exitCode)
  return JSON.parse(stdout).data
}

test('a failed check keeps the work, and plan shell fixes it', async () => {
  const world = new Shell()
  world.write('.planchart.yaml', 'checks: test -e fixed\ninclude: [.env]\n')
  world.write('.gitignore', '.env\n')
  world.write('.env', 'key')
  vi.stubEnv('LIBRARY', join(world.project, 'lib'))
  const script = 'cp .env seen && test "$LIBRARY" = "$PWD/lib"'
  const { plan_id: id, sandbox_path: path, ...failed } = await result(1, wrap(world, script, '--apply'))
  expect(failed).toMatchObject({ state: 'errored', program: { exit_code: 0, signal: null } })
  expect(await world.text('plan', 'path', id)).toBe(`${path}\n`)
  expect((await world.run('plan', 'validate', id)).stdout).toContain(`Next: planchart plan shell ${id}`)
  expect(await world.text('plan', 'checkpoint', id, '--label', 'half')).toContain('"half"')
  await world.text('plan', 'shell', id, '--apply', '--', 'touch', 'fixed')
  expect(world.git('show', '--format=%s', '--name-only')).toBe('Changes made with sh\n\nfixed\nseen')
})

test('the work of a program that fails is not applied unasked', async () => {
  const world = new Shell()
  const data = await result(1, wrap(world, 'touch half; exit 3', '--apply'))
  expect([data.state, data.program.exit_code, world.read('half')]).toEqual(['complete', 3, null])
  const undone = await world.text('plan', 'shell', data.plan_id, '--', 'rm', 'half')
  expect(undone).toContain('No files differ')
})

test('a wrap that changes nothing, or whose program does not exist, leaves no sandbox', async () => {
  const world = new Shell()
  expect(await result(0, wrap(world, 'true'))).toMatchObject({ state: 'cancelled', sandbox_path: null })
  const { code, stderr } = await world.run('wrap', '--project', world.project, '--', 'no-such-program')
  expect([code, stderr]).toEqual([3, expect.stringContaining('There is no program "no-such-program"')])
  expect((await world.json(0, 'plan', 'list', '--state', 'open')).data.plans).toEqual([])
})

test('a setup that fails starts no program, and leaves a way in', async () => {
  const world = new Shell()
  const data = await result(1, wrap(world, 'touch "$NOTES"', '--setup', 'false'))
  expect([data.next_commands.at(-1), existsSync(world.notes)]).toEqual([`planchart plan shell ${data.plan_id}`, false])
})

test('SIGINT is left to the program, and SIGTERM hangs up on it and saves its files', async () => {
  const world = new Shell()
  const cli = start(wrap(world, `trap 'touch bye; exit' HUP; touch "$NOTES"; { ${WAITS_UNTIL_FIXED}; } >/dev/null`))
  await until(() => existsSync(world.notes))
  cli.send('SIGINT')
  cli.send('SIGINT')
  cli.send('SIGTERM')
  const { code, stdout } = await cli.done
  expect([code, cli.io.exit.mock.calls]).toEqual([5, []])
  const { checkpoints } = (await world.json(0, 'plan', 'checkpoints', JSON.parse(stdout).data.plan_id)).data
  expect(checkpoints.at(-1).label).toBe('Added bye')
})
