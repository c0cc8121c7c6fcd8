import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { createRequire } from 'node:module'
import { dirname, join } from 'node:path'

// The soak runs these files from a bundle, so nothing can be found by a relative URL.
export const PACKAGE = dirname(createRequire(import.meta.url).resolve('planchart/package.json'))
export const BIN = join(PACKAGE, 'dist/scripts/cli/bin.js')

/** Starts a program, perhaps as the leader of a process group, and gathers what it prints. */
export function launch([program = '', ...args]: string[], env: NodeJS.ProcessEnv = process.env, isLeader = false) {
  const child = spawn(program, args, { env, detached: isLeader })
  const output = { stdout: '', stderr: '' }
  for (const name of ['stdout', 'stderr'] as const) child[name].on('data', (chunk) => (output[name] += chunk))
  const done = once(child, 'close').then(([code, signal]) => ({ code, signal, ...output }))
  return { child, pid: Number(child.pid), output, done }
}
