import { EventEmitter } from 'node:events'
import { PassThrough, Writable } from 'node:stream'
import { expect, vi } from 'vitest'
import type { Signal } from '../../scripts/cli/io.ts'
import { main } from '../../scripts/cli/main.ts'
import { until, World } from '../support/world.ts'

export interface Surroundings {
  isTTY?: boolean
  /** What is typed, before the input ends. Without it, the input stays open. */
  typed?: string
  env?: Record<string, string>
  /** What every write to stdout fails with. */
  stdoutFault?: string
}

/** Starts the CLI in this process, on streams and signals of its own. */
export function start(argv: string[], { isTTY = false, typed, env = {}, stdoutFault }: Surroundings = {}) {
  const output = { stdout: '', stderr: '' }
  const stream = (name: keyof typeof output, code?: string) => {
    const write = (chunk: Buffer, _encoding: string, done: (error?: Error) => void) => {
      output[name] += String(chunk)
      done(code ? Object.assign(new Error(code), { code }) : undefined)
    }
    return Object.assign(new Writable({ write }), { isTTY })
  }
  const stdin = Object.assign(new PassThrough(), { isTTY })
  if (typed !== undefined) stdin.end(typed)
  const streams = { stdin, stdout: stream('stdout', stdoutFault), stderr: stream('stderr') }
  const io = Object.assign(new EventEmitter(), streams, { env, exit: vi.fn() })
  return {
    io,
    output,
    done: main(argv, io).then((code) => ({ code, ...output })),
    send: (signal: Signal) => io.emit(signal),
    prints: (text: string) => until(() => (output.stdout + output.stderr).includes(text)),
  }
}

/** A world with a person at a prompt. */
export class Shell extends World {
  constructor() {
    super()
    vi.stubEnv('PLANCHART_DATA_DIR', this.dataDir)
  }

  run(...argv: string[]) {
    return start(argv).done
  }

  /** On a terminal with no colour. */
  answer(typed: string, ...argv: string[]) {
    return start(argv, { isTTY: true, typed, env: { NO_COLOR: '1' } }).done
  }

  async text(...argv: string[]) {
    const { code, stdout, stderr } = await this.run(...argv)
    expect(code, stderr).toBe(0)
    return stdout
  }

  /** Expects the exit code, and gives the envelope. */
  async json(exitCode: number, ...argv: string[]) {
    const { code, stdout } = await this.run(...argv, '--format', 'json')
    const envelope = JSON.parse(stdout)
    expect([code, envelope.exit_code], JSON.stringify(envelope.messages)).toEqual([exitCode, exitCode])
    return envelope
  }

  actionFile(action: object) {
    return this.write('job.json', JSON.stringify({ name: 'job', description: 'A job', ...action }), this.root)
  }

  /** The command line that runs this action on the project, unless the flags name another. */
  job(action: object, ...flags: string[]) {
    const project = flags.includes('--project') ? [] : ['--project', this.project]
    return ['run', this.actionFile(action), ...project, ...flags]
  }

  /** Runs it, and gives the plan's id. */
  async ran(exitCode: number, action: object, ...flags: string[]): Promise<string> {
    return (await this.json(exitCode, ...this.job(action, ...flags))).data.plan_id
  }

  /** A plan that has not been started, and has no project. */
  async unstarted(action: object, ...flags: string[]): Promise<string> {
    await this.json(0, 'action', 'create', '--config', this.actionFile(action), '--update')
    return (await this.json(0, 'plan', 'use', 'job', ...flags)).data.plan_id
  }

  /** Lets the commands below go on. */
  fix() {
    this.write('notes.fixed', '', this.root)
  }
}

export const FAILS_UNTIL_FIXED = 'test -e "$NOTES.fixed"'
export const WAITS_UNTIL_FIXED = `echo waiting; until ${FAILS_UNTIL_FIXED}; do sleep 0.02; done`
