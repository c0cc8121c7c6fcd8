import { execFile } from 'node:child_process'
import { resolve } from 'node:path'
import { promisify } from 'node:util'
import { expect, test } from 'vitest'
import { actors, rig } from './rig.ts'

/** The latest value of a key in the tools' answers, which a request holds as JSON within JSON. */
const latest = (request: string, key: string) =>
  [...request.matchAll(new RegExp(`${key}\\\\":\\\\"([^\\\\]+)`, 'g'))].at(-1)?.[1]

const planchart = (name: string, input: object = {}) => ({
  use: (request: string) => ({
    name: `mcp__planchart__${name}`,
    input: { plan_id: latest(request, 'plan_id'), ...input },
  }),
})

const write = (file: string) => ({
  use: (request: string) => ({
    name: 'Write',
    input: { file_path: `${latest(request, 'sandbox_path')}/${file}`, content: 'written\n' },
  }),
})

test.for(actors(/builtin.claude/))('the program of %s works in a sandbox of its own, by MCP', async () => {
  const { cli, model, world, env } = await rig()
  model.will(
    planchart('open_sandbox', { description: 'Add a file', checks: ['test -e good.txt && test ! -e bad.txt'] }),
    write('good.txt'),
    planchart('checkpoint', { label: 'good' }),
    write('bad.txt'),
    planchart('validate'),
    planchart('rollback', { checkpoint: 'good' }),
    planchart('validate', { wait_seconds: 0 }),
    planchart('wait'),
    planchart('apply'),
  )
  const server = { command: process.execPath, args: [resolve('dist/scripts/cli/bin.js'), 'mcp'] }
  const flags = [
    `--mcp-config=${JSON.stringify({ mcpServers: { planchart: server } })}`,
    `--add-dir=${resolve(world.write('sandboxes/.keep', '', world.dataDir), '..')}`,
    '--allowedTools=mcp__planchart',
    '--permission-mode=acceptEdits',
  ]

  const running = promisify(execFile)('claude', ['--print', ...flags], { cwd: world.project, env })
  running.child.stdin?.end('Add a file')
  await running

  expect(model.lastRequest).toMatch(/errored[^]*Only the user can apply it[^]*No such tool/)
  expect(world.git('status', '--porcelain')).toBe('')
  expect((await cli('plan', 'apply', '--yes')).data.state).toBe('applied')
  expect(world.git('ls-files', '*.txt')).toBe('good.txt')
})
