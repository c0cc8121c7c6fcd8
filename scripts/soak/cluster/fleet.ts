import { type ChildProcess, spawn } from 'node:child_process'
import { once } from 'node:events'
import { createRequire } from 'node:module'
import { dirname, join } from 'node:path'

const BIN = join(dirname(createRequire(import.meta.url).resolve('planchart/package.json')), 'dist/scripts/cli/bin.js')

/** A `planchart worker` in a process of its own. */
export class WorkerProcess {
  readonly child: ChildProcess
  /** Resolves when it takes plans, and rejects if it ends first. */
  readonly ready: Promise<void>
  /** Its exit code, or null if a signal ended it. */
  readonly exited: Promise<number | null>
  output = ''

  constructor(dataDir: string, env: NodeJS.ProcessEnv, concurrency = 4) {
    const args = [BIN, 'worker', '--data-dir', dataDir, '--concurrency', String(concurrency)]
    this.child = spawn(process.execPath, args, { env, stdio: ['ignore', 'ignore', 'pipe'] })
    this.exited = once(this.child, 'exit').then(([code]) => code as number | null)
    this.ready = new Promise((resolve, reject) => {
      this.child.stderr?.on('data', (chunk: Buffer) => {
        this.output += String(chunk)
        if (this.output.includes('is ready.')) resolve()
      })
      void this.exited.then(() => reject(new Error(`A worker ended before it was ready: ${this.output}`)))
    })
    this.ready.catch(() => {})
  }

  kill(): Promise<unknown> {
    this.child.kill('SIGKILL')
    return this.exited
  }
}
