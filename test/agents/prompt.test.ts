import { existsSync, readdirSync, readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test, vi } from 'vitest'
import { Shell } from '../cli/shell.ts'
import { provider, strategy } from './provider.ts'
import { barePath, fake, prints } from './support.ts'

function setUp() {
  const shell = new Shell()
  barePath(shell)
  const folder = join(shell.dataDir, 'prompts')
  return {
    shell,
    run: (prompt: string, ...flags: string[]) => ['run', '--prompt', prompt, '--project', shell.project, ...flags],
    files: () => (existsSync(folder) ? readdirSync(folder).map((name) => join(folder, name)) : []),
  }
}

test('a prompt is planned, done, checked, mended and committed under a short subject', async () => {
  const { shell, run } = setUp()
  const write = (content: string): [string, object][] => [['write', { path: 'out', content }]]
  const { requests } = await provider(strategy('write'), write('wrong'), 'Wrote it', write('right'), 'Mended it')
  const prompt = `Write a file named out, which says what is right: {not a placeholder} and nothing else at all. Thanks!\n- $(exit 1)`
  const flags = ['--check', 'cat out; grep -q right out', '--setup', 'echo set up >> "$NOTES"', '--apply']
  const { code, stderr } = await shell.run(...run(prompt, ...flags))
  expect([code, shell.read('out'), shell.noted()], stderr).toEqual([0, 'right', ['set up']])
  expect(stderr).toMatch(/Using anthropic\/\S+, since ANTHROPIC_API_KEY is set/)
  expect(shell.git('log', '-1', '--format=%s')).toBe(
    'Write a file named out, which says what is right: {not a placeholder}…',
  )
  expect(requests[0]?.text).toContain(JSON.stringify(prompt).slice(1, -1))
  expect(requests[3]?.text).toMatch(/fails its checks.*wrong/)
})

test('it takes a key before an agent CLI, and with neither says how to get one', async () => {
  const { shell, run } = setUp()
  await provider()
  vi.stubEnv('ANTHROPIC_API_KEY', '')
  fake(shell, 'gemini', prints({ response: strategy('a') }))
  expect((await shell.run(...run('Go'))).stderr).toContain('since OPENAI_API_KEY is set')
  vi.stubEnv('OPENAI_API_KEY', undefined)
  expect(await shell.run(...run('Go'))).toMatchObject({
    code: 0,
    stderr: expect.stringContaining('Using builtin/gemini'),
  })
  vi.stubEnv('PATH', shell.root)
  expect((await shell.json(2, ...run('Go'))).messages[0].text).toContain('set ANTHROPIC_API_KEY or OPENAI_API_KEY')
})

test('--max-cost gets its prices from `actor add`, and is raised in the file, whatever has run since', async () => {
  const { shell, run, files } = setUp()
  const { turns, requests } = await provider(strategy('a'))
  const { data } = await shell.json(1, ...run('First', '--actor', 'openai/m', '--max-cost', '0.0001'))
  const [file = ''] = files()
  const lines = data.error_message.split('\n').slice(1).join('\n')
  await shell.json(0, 'actor', 'add', '--config', shell.write('prices.yaml', lines, shell.root), '--update')
  await shell.json(0, 'plan', 'retry', data.plan_id)
  expect((await shell.json(1, 'plan', 'execute', data.plan_id)).data.error_message).toContain('max_cost is 0.0001')

  await shell.json(1, ...run('Second', '--actor', 'openai/m'))
  writeFileSync(file, readFileSync(file, 'utf8').replace('max_cost: 0.0001', 'max_cost: 1'))
  turns.push('Done')
  await shell.json(0, 'plan', 'retry', data.plan_id, '--reload', '--yes')
  expect(requests.at(-1)?.text).toContain('First')
})

test('with a key that a plan has, that plan is carried on and keeps its prompt', async () => {
  const { shell, run, files } = setUp()
  const { turns, requests } = await provider()
  const first = await shell.json(1, ...run('First', '--key', 'job'))
  turns.push(strategy('a'), 'Done')
  const second = await shell.json(0, ...run('Second', '--key', 'job'))
  expect([second.data.plan_id, files().length]).toEqual([first.data.plan_id, 1])
  expect(second.messages[0].text).toContain('keeps its own prompt')
  expect(requests.at(-1)?.text).toContain('First')
})

test.each([
  [2, ['run'], 'either an action file or --prompt'],
  [2, ['run', 'job.yaml', '--prompt', 'Go'], 'either an action file or --prompt'],
  [2, ['run', 'job.yaml', '--max-cost', '1'], '--max-cost needs --prompt'],
  [2, ['run', '--prompt', ' '], '--prompt must not be empty'],
  [2, ['run', '--prompt', 'Go', '--check', ''], '--check must not be empty'],
  [2, ['run', '--prompt', 'Go', '--max-cost', '$5'], 'a number above zero'],
  [2, ['run', '--prompt', 'Go', '--project', 'absent'], 'absent'],
  [3, ['run', '--prompt', 'Go', '--actor', 'nobody'], 'no actor named local/nobody'],
])('exit %i and nothing left behind: %j', async (exitCode, argv, message) => {
  const { shell, files } = setUp()
  await provider()
  expect((await shell.json(exitCode, ...argv)).messages[0].text).toContain(message)
  expect([files(), (await shell.json(0, 'action', 'list')).data.actions]).toEqual([[], []])
})
