import { join } from 'node:path'
import { expect, onTestFinished } from 'vitest'
import { processStart } from '../../store/processes.ts'
import { until, World } from '../support/world.ts'
import { BIN, launch } from './built.ts'

export const isAlive = (pid: number) => processStart(pid) !== undefined

/** A command that waits until `release` is called, or its world is gone. */
export const WAITS = 'until test -e "$NOTES.released" || ! test -d "$HOME"; do sleep 0.05; done'

/** A world in which the built CLI and small hosts run as real processes. */
export class Site extends World {
  start(...argv: string[]) {
    const started = launch(argv, { ...process.env, PLANCHART_DATA_DIR: this.dataDir })
    const kill = () => {
      started.child.kill('SIGKILL')
      return started.done
    }
    onTestFinished(() => kill().then(() => {}))
    const prints = (text: string) => until(() => (started.output.stdout + started.output.stderr).includes(text))
    return { ...started, kill, prints }
  }

  cli(...args: string[]) {
    return this.start(process.execPath, BIN, ...args)
  }

  /** Expects the exit code, and gives the data and the text of the messages. */
  async json(exitCode: number, ...args: string[]) {
    const { code, stdout, stderr } = await this.cli(...args, '--format', 'json').done
    expect(code, stdout + stderr).toBe(exitCode)
    const { data, messages } = JSON.parse(stdout)
    return { data, said: messages.map(({ text }: { text: string }) => text).join('\n') }
  }

  /** Starts host.mjs, which calls one method. With `dieAt`, it kills itself the `nth` time that it comes there. */
  host(order: { planId?: string; method: string; args?: unknown[]; dieAt?: string; nth?: number }) {
    return this.start(process.execPath, join(import.meta.dirname, 'host.mjs'), JSON.stringify(order))
  }

  async crash(order: Parameters<Site['host']>[0]) {
    const { signal, stderr } = await this.host(order).done
    expect(signal, stderr).toBe('SIGKILL')
  }

  release() {
    this.write('notes.released', '', this.root)
  }
}
