import type { Readable, Writable } from 'node:stream'

export const SIGNALS = ['SIGINT', 'SIGTERM', 'SIGHUP'] as const
export type Signal = (typeof SIGNALS)[number]

export type Output = Writable & { isTTY?: boolean }

/** The part of `process` that the CLI uses. */
export interface Io {
  stdin: Readable & { isTTY?: boolean }
  stdout: Output
  stderr: Output
  env: NodeJS.ProcessEnv
  on(signal: Signal, listener: () => void): unknown
  on(event: 'uncaughtException' | 'unhandledRejection', listener: (error: unknown) => void): unknown
  off(signal: Signal, listener: () => void): unknown
  exit(code: number): void
}
