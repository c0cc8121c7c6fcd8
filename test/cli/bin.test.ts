import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { expect, test } from 'vitest'
import { BIN } from '../processes/built.ts'
import { at, steps, until } from '../support/world.ts'
import { Shell, WAITS_UNTIL_FIXED } from './shell.ts'

/** The built CLI is `"$NODE" "$BIN"`, in the project's folder. */
function spawnIn(shell: Shell, program: string, ...args: string[]) {
  const env = { ...process.env, NODE: process.execPath, BIN, TERM: 'xterm', SHELL: '/bin/sh', NO_COLOR: '' }
  const child = spawn(program, args, { cwd: shell.project, env })
  let output = ''
  for (const stream of [child.stdout, child.stderr]) stream.on('data', (chunk) => (output += chunk))
  return {
    child,
    prints: (text: string) => until(() => output.includes(text)),
    done: once(child, 'close').then(([code]) => ({ code, output })),
  }
}

const onTerminal = (shell: Shell) =>
  spawnIn(shell, 'script', '-qec', 'exec "$NODE" "$BIN" run ../job.json --key job', '/dev/null')

// Other systems have a `script` with other options.
test.runIf(process.platform === 'linux')(
  'on a real terminal, Ctrl-C pauses, d shows the diff and a typed yes applies',
  async () => {
    const shell = new Shell()
    shell.actionFile({ steps: steps(`${WAITS_UNTIL_FIXED}; echo new > new.txt`) })
    const first = onTerminal(shell)
    await first.prints('waiting')
    first.child.stdin.write('\x03')
    expect(await first.done).toMatchObject({
      code: 130,
      output: expect.stringContaining('\x1b[36mplanchart plan resume'),
    })

    shell.fix()
    const second = onTerminal(shell)
    await second.prints('[y/N]')
    second.child.stdin.write('d\n')
    await second.prints('\x1b[32m+new')
    expect(shell.read('new.txt')).toBeNull()
    second.child.stdin.write('y\n')
    expect([(await second.done).code, shell.read('new.txt')]).toEqual([0, 'new\n'])
  },
)

test('a key resumes the plan of a process that was killed', async () => {
  const shell = new Shell()
  const job = shell.job({ steps: steps(WAITS_UNTIL_FIXED) }, '--key', 'job')
  const first = spawnIn(shell, process.execPath, BIN, ...job)
  await first.prints('waiting')
  first.child.kill('SIGKILL')
  await first.done
  shell.fix()
  expect((await shell.json(0, ...job)).data).toMatchObject({ state: 'complete', attempt: 1 })
})

test('`| head` ends a read quietly, and costs a running plan nothing', async () => {
  const shell = new Shell()
  const id = await shell.unstarted({ steps: steps('seq 100000') })
  const piped = (command: string) =>
    spawnIn(shell, 'sh', '-c', `{ "$NODE" "$BIN" ${command} 2>&1; echo "exit $?" >&2; } | head -1 >/dev/null`).done
  expect((await piped(`plan execute ${id}`)).output).toBe('exit 0\n')
  expect(at((await shell.json(0, 'plan', 'status', id)).data)).toBe('execute/complete')
  expect((await piped(`plan logs ${id}`)).output).toBe('exit 0\n')
})
