import { execFileSync, spawnSync } from 'node:child_process'
import { chmodSync } from 'node:fs'
import { dirname } from 'node:path'
import { expect, test, vi } from 'vitest'
import { parse } from 'yaml'
import { BIN } from '../processes/built.ts'
import { steps } from '../support/world.ts'
import { Shell } from './shell.ts'

/** Registers a module actor with this `execute`, and gives a step for it. */
async function moduleStep(shell: Shell, body: string) {
  const path = shell.write('actor.mjs', `export default { async execute(step, ctx) { ${body} } }`, shell.root)
  const config = shell.write('actor.json', JSON.stringify({ name: 'mod', type: 'module', path }), shell.root)
  await shell.json(0, 'actor', 'add', '--config', config)
  return { name: 'module', actor: 'mod', prompt: 'Go' }
}

test.each([
  ['a rejection, and returns at once', 'Promise.reject(new Error("boom"))', 0],
  [
    'a timer that throws',
    'setTimeout(() => { throw new Error("boom") }); await new Promise((stop) => { ctx.signal.onabort = stop })',
    0,
  ],
  [
    'a callback that throws during a later step',
    `const { existsSync } = await import('node:fs')
     const timer = setInterval(() => { if (existsSync(ctx.cwd + '/later')) { clearInterval(timer); throw new Error('boom') } }, 5)`,
    1,
  ],
])('a module actor leaves %s', async (_, body, finished) => {
  const shell = new Shell()
  const argv = shell.job({ steps: [await moduleStep(shell, body), ...steps('touch later; sleep 20')] })
  const { status, stdout } = spawnSync(process.execPath, [BIN, ...argv, '--format', 'json'], { encoding: 'utf8' })
  const { data } = JSON.parse(stdout)
  expect([status, data.state, data.last_completed_step + 1]).toEqual([1, 'errored', finished])
  const { errors } = (await shell.json(0, 'plan', 'errors', data.plan_id)).data
  expect(errors).toMatchObject([
    { message: 'Actor local/mod left an error unhandled: boom', traceback: expect.stringContaining('actor.mjs') },
  ])
})

test('a list that is too long to hold is streamed, as the same document', async () => {
  const shell = new Shell()
  const output = { ownKey: `  a\n\n${'x'.repeat(900_000)}\n\n` }
  const runtime = shell.open({ actors: { big: { execute: () => output } } })
  const big = Array.from({ length: 6 }, (_, index) => ({ name: `step-${index}`, actor: 'big', prompt: 'Go' }))
  await runtime.actions.create({ name: 'big', steps: big })
  const plan = await runtime.plans.use('big')
  await plan.execute()

  for (const [list, format, read] of [
    ['steps', 'json', JSON.parse],
    ['events', 'yaml', parse],
  ] as const) {
    const envelope = read(await shell.text('plan', list, plan.id, '--format', format))
    expect(Object.keys(envelope)).toEqual(['command', 'data', 'status', 'exit_code', 'messages', 'timing'])
    const finished = envelope.data[list].filter((item) => item.output)
    expect(finished.map((item) => [item.name, item.output.ownKey === output.ownKey])).toEqual(
      big.map(({ name }) => [name, true]),
    )
  }
})

test('a rollback whose files git cannot list is reported, with a warning', async () => {
  const shell = new Shell()
  const id = await shell.ran(0, { steps: steps('echo a > a.txt') })
  const git = execFileSync('sh', ['-c', 'command -v git'], { encoding: 'utf8' }).trim()
  const { sandbox_path: sandbox } = (await shell.json(0, 'plan', 'status', id)).data
  const script = `#!/bin/sh\ncase "$*" in *diff-tree*) test -e '${sandbox}/a.txt' || { echo broken >&2; exit 128; } ;; esac\nexec ${git} "$@"\n`
  const wrapper = shell.write('bin/git', script, shell.root)
  chmodSync(wrapper, 0o755)
  vi.stubEnv('PATH', `${dirname(wrapper)}:${process.env.PATH}`)

  const { data, messages } = await shell.json(0, 'plan', 'rollback', id, 'base', '--yes')
  expect([data.state, data.impact.steps_undone, data.changes_reverted]).toEqual(['queued', ['step-0'], []])
  expect(messages).toMatchObject([{ level: 'warn', text: expect.stringMatching(/was rolled back.*broken/s) }])
})
