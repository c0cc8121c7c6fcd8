// Loaded into a process with `--import`, as the manual advises. It appends each finished span to `$SPANS`.
import { appendFileSync } from 'node:fs'
import { NodeTracerProvider, SimpleSpanProcessor } from '@opentelemetry/sdk-trace-node'

const exporter = {
  export(spans, done) {
    for (const span of spans) {
      const line = { name: span.name, pid: process.pid, ...span.spanContext(), parent: span.parentSpanContext?.spanId }
      appendFileSync(process.env.SPANS, `${JSON.stringify(line)}\n`)
    }
    done({ code: 0 })
  },
  async shutdown() {},
}
new NodeTracerProvider({ spanProcessors: [new SimpleSpanProcessor(exporter)] }).register()
