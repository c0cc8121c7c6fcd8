// A program: it runs one command under the sandbox runtime, which can hold only one policy in a process.
// The runtime's own `srt` would do, but it exits with 0 when its command is terminated, and does not say what it refused.
import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { constants } from 'node:os'
import { isatty } from 'node:tty'
import { SandboxManager } from '@anthropic-ai/sandbox-runtime'
import { hasVariable, listProcesses, send } from '../../store/processes.ts'
import { ORDER, type Order, REFUSED } from './order.ts'

/** As `env` and `docker run` exit when they, and not the command, have failed. */
const CANNOT_LAUNCH = 125
const STOPS = ['SIGINT', 'SIGTERM', 'SIGHUP', 'SIGQUIT'] as const

const { [ORDER]: order, ...env } = process.env
const { policy, script, marker } = JSON.parse(String(order)) as Order
const refused = new Set<string>()
/** A line in the midst of a program that draws the terminal would be lost. */
const reportsAtOnce = !isatty(2)

async function refuse({ host, port }: { host: string; port: number | undefined }): Promise<boolean> {
  const line = `${REFUSED}${host}:${port}\n`
  if (reportsAtOnce && !refused.has(line)) process.stderr.write(line)
  refused.add(line)
  return false
}

async function run(): Promise<number> {
  await SandboxManager.initialize(policy, refuse)
  const command = await SandboxManager.wrapWithSandbox(script)
  // A signal to bubblewrap kills all inside at once, so it leaves our group. It still dies when this process does.
  const detached = process.platform === 'linux'
  const child = spawn('/bin/sh', ['-c', `exec ${command}`], { env, stdio: 'inherit', detached })
  for (const name of [...STOPS, 'SIGWINCH'] as const) {
    // The runtime's own listener would close the proxy, which the command may need as it cleans up.
    process.removeAllListeners(name).on(name, () => {
      const inside = listProcesses().filter(({ pid }) => hasVariable(pid, marker))
      for (const { pid } of inside) send(pid, name)
      if (detached && inside.length === 0 && name !== 'SIGWINCH') child.kill(name)
    })
  }
  const [code, ending] = (await once(child, 'exit')) as [number | null, NodeJS.Signals]
  return code ?? 128 + constants.signals[ending]
}

const exitCode = await run().catch((error: Error) => {
  process.stderr.write(`planchart: the command could not be confined: ${error.message}\n`)
  return CANNOT_LAUNCH
})
if (!reportsAtOnce) process.stderr.write([...refused].join(''))
await SandboxManager.reset()
process.exit(exitCode)
