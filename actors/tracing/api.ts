import type * as OpenTelemetry from '@opentelemetry/api'

export type Api = typeof OpenTelemetry

/** Where every copy of the API, of any 1.x version, finds the SDK. */
const REGISTRY = Symbol.for('opentelemetry.js.api.1')

/** Undefined while no SDK is registered, so that a program that does not trace never loads the API. */
export function loadApi(): Promise<Api> | undefined {
  const registry = (globalThis as { [REGISTRY]?: { trace?: unknown } })[REGISTRY]
  return registry?.trace ? import('@opentelemetry/api') : undefined
}

export function tracerOf(api: Api): OpenTelemetry.Tracer {
  return api.trace.getTracer('planchart')
}
