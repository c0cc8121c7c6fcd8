import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { chmodSync } from 'node:fs'
import { join } from 'node:path'
import { onTestFinished } from 'vitest'
import { BIN } from '../processes/built.ts'
import { until } from '../support/world.ts'
import type { Shell } from './shell.ts'

/** Runs a command line in a real pseudo-terminal, in the project, with the built CLI on the PATH as `planchart`. */
export function inTerminal(world: Shell, commandLine: string, variables: Record<string, string> = {}) {
  chmodSync(world.write('bin/planchart', `#!/bin/sh\nexec "${process.execPath}" "${BIN}" "$@"\n`, world.root), 0o755)
  const PATH = `${join(world.root, 'bin')}:${process.env.PATH}`
  const env = { ...process.env, PATH, SHELL: '/bin/sh', NO_COLOR: '1', TERM: 'xterm', ...variables }
  const terminal = spawn('script', ['-qefc', `exec ${commandLine}`, '/dev/null'], { cwd: world.project, env })
  onTestFinished(() => void terminal.kill('SIGKILL'))
  let [screen, read] = ['', 0]
  terminal.stdout.setEncoding('utf8').on('data', (text) => (screen += text))

  return {
    type: (keys: string) => void terminal.stdin.write(keys),
    /** Waits for text that comes after all that was waited for before. */
    async shows(text: string) {
      await until(() => screen.includes(text, read)).catch(() =>
        Promise.reject(new Error(`No "${text}" in:\n${screen}`)),
      )
      read = screen.indexOf(text, read) + text.length
    },
    exitCode: once(terminal, 'close').then(([code]) => code),
  }
}
