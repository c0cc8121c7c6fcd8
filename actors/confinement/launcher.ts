// A program: it runs one command under the sandbox runtime, which can hold only one policy in a process.
// The runtime's own `srt` would do, but it exits with 0 when its command is terminated, and does not say what it refused.
import { type ChildProcess, spawn } from 'node:child_process'
import { once } from 'node:events'
import { constants } from 'node:os'
import { isatty } from 'node:tty'
import { SandboxManager } from '@anthropic-ai/sandbox-runtime'
import { hasVariable, listProcesses, send } from '../../store/processes.ts'
import { ORDER, type Order, REFUSED } from './order.ts'

/** As `env` and `docker run` exit when they, and not the command, have failed. */
const CANNOT_LAUNCH = 125
const SIGNALS = ['SIGINT', 'SIGTERM', 'SIGHUP', 'SIGQUIT', 'SIGWINCH'] as const
/** A signal to bubblewrap kills all inside at once, so it leaves our group. It still dies when this process does. */
const detached = process.platform === 'linux'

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

/** A terminal's signals and a stop are for all of a command's processes. Another SIGINT asks an agent to wind up. */
function passOn(name: NodeJS.Signals, child: ChildProcess): void {
  const inside = listProcesses().filter(({ pid }) => hasVariable(pid, marker))
  const topmost = inside.filter(({ parent }) => !inside.some(({ pid }) => pid === parent))
  for (const { pid } of name === 'SIGINT' && !isatty(0) ? topmost : inside) send(pid, name)
  if (inside.length === 0 && name !== 'SIGWINCH' && (detached || !isatty(0))) child.kill(name)
}

async function run(): Promise<number> {
  await SandboxManager.initialize(policy, refuse)
  const command = await SandboxManager.wrapWithSandbox(script)
  const child = spawn('/bin/sh', ['-c', `exec ${command}`], { env, stdio: 'inherit', detached })
  // The runtime's own listeners would close the proxy, which the command may need as it cleans up.
  for (const name of SIGNALS) process.removeAllListeners(name).on(name, () => passOn(name, child))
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
