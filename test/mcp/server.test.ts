import { join } from 'node:path'
import { PassThrough } from 'node:stream'
import { Client } from '@modelcontextprotocol/client'
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio'
import { StdioServerTransport } from '@modelcontextprotocol/server/stdio'
import { expect, onTestFinished, test } from 'vitest'
import { main } from '../../scripts/cli/main.ts'
import { serveMcp } from '../../scripts/mcp/index.ts'
import { FAILS_UNTIL_FIXED, Shell, start, WAITS_UNTIL_FIXED } from '../cli/shell.ts'
import { BIN } from '../processes/built.ts'
import { steps, until } from '../support/world.ts'

async function agentOn(transport: Parameters<Client['connect']>[0]) {
  const client = new Client({ name: 'test', version: '1.0.0' })
  await client.connect(transport)
  const send = (name: string, input: Record<string, unknown>) => client.callTool({ name, arguments: input })
  return {
    client,
    tools: async () => (await client.listTools()).tools.map(({ name }) => name),
    call: async (name: string, input = {}) => {
      const { isError, content, structuredContent } = await send(name, input)
      expect(isError, JSON.stringify(content)).toBeFalsy()
      expect(content).toEqual([{ type: 'text', text: JSON.stringify(structuredContent) }])
      return JSON.parse(JSON.stringify(structuredContent))
    },
    refusal: async (name: string, input = {}) => {
      const { isError, content } = await send(name, input)
      expect(isError).toBe(true)
      return JSON.stringify(content)
    },
  }
}

/** `planchart mcp` in this process. The protocol's framing is the same at both ends of a pipe. */
async function connect(...flags: string[]) {
  const [stdin, stdout] = [new PassThrough(), new PassThrough()]
  const idle = start(['--version'])
  await idle.done
  const done = main(['mcp', ...flags], Object.assign(idle.io, { stdin, stdout }))
  const hangUp = () => (stdin.end(), done)
  onTestFinished(() => hangUp().then(() => {}))
  return { ...(await agentOn(new StdioServerTransport(stdout, stdin))), hangUp }
}

test('an agent works in a sandbox of its own, takes back a wrong turn, and leaves the apply to the user', async () => {
  const shell = new Shell()
  shell.write('.planchart.yaml', 'checks: grep good work.txt || { echo not good; exit 1; }\n')
  const { call, tools } = await connect()

  const opened = await call('open_sandbox', {
    description: 'Do it',
    project: shell.project,
    checks: ['test -s work.txt'],
  })
  const { plan_id, sandbox_path: sandbox } = opened
  expect(opened.next).toContain('Edit the files')
  shell.write('work.txt', 'good\n', sandbox)
  await call('checkpoint', { plan_id, label: 'first' })
  shell.write('work.txt', 'bad\n', sandbox)
  expect(await call('diff', { plan_id, from: 'first' })).toMatchObject({
    files: [{ path: 'work.txt', status: 'modified', additions: 1, deletions: 1 }],
    patch: expect.stringContaining('-good\n+bad\n'),
  })
  expect(await call('validate', { plan_id })).toMatchObject({ state: 'errored', validated: false })
  expect((await call('errors', { plan_id })).errors).toMatchObject([
    { category: 'validation', traceback: expect.stringContaining('not good') },
  ])

  await call('rollback', { plan_id, checkpoint: 'first', dry_run: true })
  expect(shell.read('work.txt', sandbox)).toBe('bad\n')
  const back = await call('rollback', { plan_id, checkpoint: 'first' })
  expect(back.changes_reverted).toEqual([{ file: 'work.txt', action: 'restored' }])
  expect(shell.read('work.txt', back.sandbox_path)).toBe('good\n')
  shell.write('newer.txt', 'newer\n')
  expect((await call('sync', { plan_id })).conflicts).toEqual([])
  expect(await call('validate', { plan_id })).toMatchObject({
    validated: true,
    next: expect.stringContaining(
      `Only the user can apply it. Tell them, and give them this command: planchart plan apply ${plan_id}`,
    ),
  })

  expect((await call('checkpoints', { plan_id })).checkpoints).toContainEqual(
    expect.objectContaining({ label: 'first', superseded: false }),
  )
  expect((await call('list_plans', { project: shell.project })).plans).toMatchObject([{ plan_id, title: 'Do it' }])
  expect((await tools()).filter((name) => /apply|approve|resume|prompt/.test(name))).toEqual([])
  expect(shell.read('work.txt')).toBeNull()
})

test('long work is started, looked at and waited for, and a hang-up pauses it', async () => {
  const shell = new Shell()
  const action = shell.actionFile({ steps: steps(WAITS_UNTIL_FIXED, 'seq 20000 | tee long.txt') })
  const first = await connect()

  const { plan_id, at_work } = await first.call('start_plan', { action, project: shell.project, wait_seconds: 0 })
  expect(at_work).toBe(true)
  await until(async () => (await first.call('logs', { plan_id })).log === '--- step-0, try 1 ---\nwaiting\n')
  expect(await first.call('wait', { plan_id, wait_seconds: 0.05 })).toMatchObject({ at_work: true, steps_done: 0 })
  expect(await first.refusal('validate', { plan_id })).toContain('is being run')
  expect((await first.call('pause', { plan_id })).state).toBe('paused')
  await first.call('execute', { plan_id, wait_seconds: 0 })
  await until(async () => (await first.call('status', { plan_id })).activity === 'stepping')
  expect(await first.hangUp()).toBe(0)

  shell.fix()
  const { call } = await connect()
  expect(await call('status', { plan_id })).toMatchObject({ state: 'paused', next: 'Call execute to carry it on.' })
  await call('execute', { plan_id, wait_seconds: 0 })
  expect(await call('wait', { plan_id })).toMatchObject({ state: 'complete', at_work: false, steps_done: 2 })
  expect((await call('logs', { plan_id, step: 'step-1' })).log).toMatch(/^\[the start is left out\][^]{30001}$/)
  expect(await call('diff', { plan_id })).toMatchObject({ total_files: 1, truncated: expect.stringContaining('paths') })
  expect((await call('cancel', { plan_id })).state).toBe('cancelled')
})

test('no tool approves a step', async () => {
  const shell = new Shell()
  const action = shell.actionFile({ steps: [{ name: 'deploy', run: 'echo ran >> "$NOTES"', approval: true }] })
  const { call, refusal } = await connect('--allow-apply')
  const starting = { action, project: shell.project, key: 'k' }

  const { plan_id, waiting_for, next } = await call('start_plan', starting)
  expect([waiting_for.reason, next]).toEqual(['approval', expect.stringContaining('Only the user can approve')])
  expect(next).toContain(`plan approve ${plan_id} --request ${waiting_for.request_id}`)
  await call('execute', { plan_id })
  await call('start_plan', starting)
  for (const tool of ['retry', 'validate', 'apply']) await refusal(tool, { plan_id })
  await call('rollback', { plan_id, checkpoint: 'base' })

  expect((await call('execute', { plan_id })).waiting_for.reason).toBe('approval')
  expect(shell.noted()).toEqual([])
})

test('without --allow-apply, neither a profile nor a retry applies', async () => {
  const shell = new Shell()
  const definition = { automation_profile: 'ci', steps: steps('echo new > new.txt', FAILS_UNTIL_FIXED) }
  const { call, refusal } = await connect()

  const { plan_id } = await call('start_plan', { action: shell.actionFile(definition), project: shell.project })
  shell.fix()
  expect(await call('retry', { plan_id })).toMatchObject({ phase: 'execute', state: 'complete' })
  await call('rollback', { plan_id, checkpoint: 'step-0' })
  expect(await call('execute', { plan_id })).toMatchObject({ phase: 'execute', state: 'complete' })
  expect(await call('start_plan', { action: 'job', project: shell.project })).toMatchObject({ state: 'complete' })

  shell.write('new.txt', 'in the way\n')
  await shell.run('plan', 'apply', plan_id, '--yes')
  shell.git('clean', '-f')
  expect((await call('status', { plan_id })).next).toContain('The apply has stopped')
  expect(await refusal('retry', { plan_id })).toContain('to go on would apply it')
  expect(shell.read('new.txt')).toBeNull()

  const allowed = await connect('--allow-apply')
  expect((await allowed.call('retry', { plan_id })).state).toBe('applied')
  expect(shell.read('new.txt')).toBe('new\n')
})

test('bad input is an error that names the cause, and stores nothing', async () => {
  const shell = new Shell()
  const { call, refusal } = await connect()
  const { project } = shell
  const action = shell.actionFile({ arguments: [{ name: 'count', type: 'integer' }] })

  expect(await refusal('start_plan', { action, project, args: { count: 'many' } })).toContain('count')
  expect(await refusal('start_plan', { action: 'job', project })).toContain('local/job')
  expect(await refusal('open_sandbox', { description: 'x', project: join(project, 'nowhere') })).toContain('nowhere')
  expect(await refusal('rollback', { plan_id: 'x', checkpoint: 'base', dryRun: true })).toContain('dryRun')
  expect(await refusal('status', { plan_id: 'ZZZZ' })).toContain('ZZZZ')
  await expect(serveMcp(shell.open(), { allowApply: 'no' as never })).rejects.toThrow('options.allowApply')

  expect((await call('list_plans', { project })).plans).toEqual([])
  expect((await shell.json(0, 'action', 'list')).data.actions).toEqual([])
})

test('the built command serves the project that it is started in, and applies with --allow-apply', async () => {
  const shell = new Shell()
  const env = { ...process.env, PLANCHART_FORMAT: 'json' }
  const args = [BIN, 'mcp', '--allow-apply']
  const transport = new StdioClientTransport({
    command: process.execPath,
    args,
    cwd: shell.project,
    env,
    stderr: 'ignore',
  })
  const { call, client } = await agentOn(transport)

  const { plan_id, sandbox_path } = await call('open_sandbox', { description: 'Add a file' })
  shell.write('new.txt', 'new\n', sandbox_path)
  expect((await call('validate', { plan_id })).next).toContain('Call apply')
  expect((await call('apply', { plan_id })).state).toBe('applied')
  await client.close()

  expect(shell.git('log', '-1', '--format=%s', '--', 'new.txt')).toBe('Add a file')
})
