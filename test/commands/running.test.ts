import { mkdirSync, readdirSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, onTestFinished, test, vi } from 'vitest'
import { findProgram, ProcessGroups, runCommand } from '../../actors/processes/index.ts'
import { processStart } from '../../store/processes.ts'
import { scratch } from './scratch.ts'

function start(script, { graceMs = 30_000, ...overrides } = {}) {
  const cwd = scratch()
  const controller = new AbortController()
  const output = { stdout: '', stderr: '' }
  const result = runCommand({
    argv: ['sh', '-c', script],
    cwd,
    env: { PATH: process.env.PATH, GREETING: 'hello' },
    signal: controller.signal,
    onOutput: (stream, chunk) => {
      output[stream] += chunk.toString()
    },
    groups: new ProcessGroups(cwd, 'P', { graceMs }),
    ...overrides,
  })
  const firstLine = async () => {
    await expect.poll(() => output.stdout, { interval: 5, timeout: 20_000 }).toContain('\n')
    return output.stdout.split('\n')[0]
  }
  const notes = () => readdirSync(join(cwd, 'run/groups'))
  return { cwd, result, output, firstLine, notes, abort: () => controller.abort() }
}

test('a command gets its folder and environment, and gives its output and exit code', async () => {
  const { cwd, result, output, notes } = start('pwd; cat; echo "$GREETING$HOME" >&2; exit 3')
  expect(await result).toEqual({ exitCode: 3, signal: null })
  expect([output, notes()]).toEqual([{ stdout: `${cwd}\n`, stderr: 'hello\n' }, []])
})

test('a script can open its output by name', async () => {
  const { result, output } = start('echo one > /dev/stdout; echo two | tee /dev/stderr')
  expect([(await result).exitCode, output]).toEqual([0, { stdout: 'one\ntwo\n', stderr: 'two\n' }])
})

test('output arrives also where no pipe can be made', async () => {
  onTestFinished(() => void vi.unstubAllEnvs())
  const env = { PATH: process.env.PATH }
  const holdsTheSpares = start('sleep 300')
  vi.stubEnv('PATH', scratch())
  const { result, output } = start('echo one; echo two >&2; test -S /dev/stdout', { env })
  expect([(await result).exitCode, output]).toEqual([0, { stdout: 'one\n', stderr: 'two\n' }])
  holdsTheSpares.abort()
  await holdsTheSpares.result
})

test.runIf(process.platform === 'linux')("a daemon's output never reaches a later command", async () => {
  const daemon = 'trap "" PIPE; touch up; until [ -e go ]; do sleep 0.01; done; echo late; echo late >&2; touch spoke'
  const first = start(`setsid sh -c '${daemon}' & until [ -e up ]; do sleep 0.01; done`)
  await first.result
  const second = start(`cd '${first.cwd}'; touch go; until [ -e spoke ]; do sleep 0.01; done; echo mine`)
  await second.result
  expect(second.output).toEqual({ stdout: 'mine\n', stderr: '' })
})

test.runIf(process.platform === 'linux')('no file descriptor stays open, whether a command starts or not', async () => {
  const countOpen = () => readdirSync('/proc/self/fd').length
  await start('true').result
  const before = countOpen()
  const variations = [{}, { input: 'x' }, { argv: ['no-such-program'] }, { argv: ['\0'] }]
  await Promise.allSettled(variations.map((overrides) => start('echo a', overrides).result))
  await expect.poll(countOpen, { timeout: 20_000 }).toBeLessThanOrEqual(before)
})

test('an abort that comes while the command is starting is not missed', async () => {
  const { result, abort } = start('sleep 300')
  abort()
  expect(await result).toEqual({ exitCode: null, signal: 'SIGTERM' })
})

test('a command that kills its own group is reported, and spares the host', async () => {
  expect(await start('kill -KILL 0').result).toEqual({ exitCode: null, signal: 'SIGKILL' })
})

test('input goes to stdin, and need not be read', async () => {
  const input = 'é'.repeat(500_000)
  const reader = start('wc -c', { input })
  await reader.result
  expect(reader.output.stdout.trim()).toBe('1000000')
  expect((await start('true', { input }).result).exitCode).toBe(0)
})

test('a background process that keeps the pipes open neither holds the command nor outlives it', async () => {
  const { result, output } = start('(trap "" TERM; exec sleep 300) & echo $! >&2; head -c 1000000 /dev/zero')
  expect((await result).exitCode).toBe(0)
  expect(output.stdout.length).toBe(1_000_000)
  expect(processStart(Number(output.stderr))).toBeUndefined()
})

test('a process that left the group with the pipes does not hold the command', async () => {
  const script = `const child = require('child_process').spawn('sleep', ['300'], { detached: true, stdio: 'inherit' })
    child.unref()
    console.log(String(child.pid))`
  const { result, output } = start('', { argv: [process.execPath, '-e', script] })
  expect((await result).exitCode).toBe(0)
  expect(output.stdout).toMatch(/^\d+\n$/)
  onTestFinished(() => void process.kill(Number(output.stdout)))
})

test('aborting gives every process of the group time to clean up', async () => {
  const worker = `trap 'sleep 0.1; echo cleaned; exit' TERM; echo $$; while :; do sleep 0.02; done`
  const { result, output, firstLine, abort } = start('', { argv: ['sh', '-c', 'sh -c "$0" & wait', worker] })
  const pid = await firstLine()
  abort()
  expect(await result).toEqual({ exitCode: null, signal: 'SIGTERM' })
  expect([output.stdout, processStart(Number(pid))]).toEqual([`${pid}\ncleaned\n`, undefined])
})

test('a group is noted while it runs, and killed if it ignores the request to stop', async () => {
  const { result, firstLine, notes, abort } = start('trap "" TERM; echo $$; sleep 300', { graceMs: 30 })
  const pid = await firstLine()
  expect(notes()).toEqual([`P.${pid}`])
  abort()
  expect([await result, notes()]).toEqual([{ exitCode: null, signal: 'SIGKILL' }, []])
})

test('a command that is aborted beforehand never starts', async () => {
  const { cwd, result } = start('touch ran', { signal: AbortSignal.abort() })
  expect([await result, readdirSync(cwd)]).toEqual([{ exitCode: null, signal: 'SIGTERM' }, []])
})

test('a listener that throws fails the command and ends it', async () => {
  const onOutput = (_stream, chunk) => {
    throw new Error(chunk.toString())
  }
  const error = await start('echo $$; sleep 300', { onOutput }).result.catch((thrown) => thrown)
  expect(error.message).toMatch(/^\d+\n$/)
  expect(processStart(Number(error.message))).toBeUndefined()
})

test('a command whose group cannot be noted does not run on', async () => {
  const dataDir = scratch()
  writeFileSync(join(dataDir, 'run'), '')
  await expect(start('sleep 300', { groups: new ProcessGroups(dataDir, 'P') }).result).rejects.toThrow('ENOTDIR')
})

test.each([
  [{ argv: ['no-such-program'] }, '"no-such-program" could not be started: the program was not found'],
  [{ argv: [import.meta.filename] }, 'permission was denied'],
  [{ cwd: join(import.meta.dirname, 'gone') }, 'gone does not exist'],
  [{ argv: ['sh', 'x'.repeat(4_000_000)] }, 'too large'],
  [{ env: { KEY: 'a\0b' } }, 'holds a NUL byte'],
])('a command that cannot start says why (%#)', async (overrides, reason) => {
  await expect(start('true', overrides).result).rejects.toMatchObject({
    name: 'WorkError',
    category: 'execution',
    message: expect.stringContaining(reason),
  })
})

test('a program is the first executable file of its name on the PATH', () => {
  const folders = [scratch(), scratch(), scratch(), scratch()]
  const [folder, plain, first, second] = folders.map((path) => join(path, 'tool'))
  mkdirSync(folder)
  writeFileSync(plain, '')
  for (const path of [first, second]) writeFileSync(path, '', { mode: 0o755 })
  const env = { PATH: folders.join(':') }
  expect([findProgram('tool', env), findProgram(second, env), findProgram('sh', env)]).toEqual([
    first,
    second,
    undefined,
  ])
  expect(findProgram('sh', {})).toMatch(/\/bin\/sh$/)
  expect(findProgram('vitest', { PATH: 'node_modules/.bin' })).toBeUndefined()
})
