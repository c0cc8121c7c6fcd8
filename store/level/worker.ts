import { parentPort, workerData } from 'node:worker_threads'
import type { PlanchartError } from '../../machines/model/errors.ts'
import { Engine } from './engine.ts'
import { bundling, type Reply, type Request } from './messages.ts'
import type { BackendOptions } from './operations.ts'

const engine = new Engine(workerData as BackendOptions)
const reply = bundling<Reply>((replies) => parentPort?.postMessage(replies))

parentPort?.on('message', (requests: Request[]) => {
  for (const [id, name, args] of requests) {
    const outcome = name === 'close' ? engine.close() : engine.call(name, args)
    outcome.then(
      (result) => reply([id, result]),
      ({ code, message }: PlanchartError) => reply([id, undefined, { code, message }]),
    )
  }
})
