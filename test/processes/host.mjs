// A host on the built package. It makes one call, prints the result, and may be told to die on the way.
import { appendFileSync, existsSync, readSync, writeSync } from 'node:fs'
import { openRuntime } from '../../dist/actors/api/runtime.js'

const { planId, method, args = [], dieAt, nth = 1 } = JSON.parse(process.argv[2])
const { NOTES } = process.env
const isReleased = () => existsSync(`${NOTES}.released`)
const die = () => process.kill(process.pid, 'SIGKILL')

function announce(ctx) {
  ctx.log('under way')
  writeSync(2, 'under way\n')
}

const actors = {
  'local/deadly': {
    execute() {
      appendFileSync(NOTES, 'ran\n')
      if (!isReleased()) die()
    },
  },
  'local/flat-out': {
    execute({ index }, ctx) {
      if (index === 20) announce(ctx)
      if (!isReleased()) ctx.addSteps([{ name: `more-${index}` }])
    },
  },
  'local/blocking': {
    execute(_step, ctx) {
      announce(ctx)
      // No timer or message gets through until stdin closes.
      readSync(0, Buffer.alloc(1))
    },
  },
}

let visits = 0
const runtime = openRuntime({ actors }, { fault: (point) => point === dieAt && ++visits === nth && die() })
const subject = planId ? await runtime.plans.get(planId) : runtime
console.log(JSON.stringify(await subject[method](...args)))
await runtime.close()
