import { createHash } from 'node:crypto'
import type { Attributes, SpanContext } from '@opentelemetry/api'
import type { Plan } from '../../machines/model/plan.ts'
import { type Api, tracerOf } from './api.ts'

/** Names and ids only. Arguments, labels, outputs and messages may all hold what a collector should not see. */
export function attributesOf({ id, action, project, parent }: Plan): Attributes {
  return {
    'planchart.plan.id': id,
    'planchart.action': action,
    'planchart.project': project?.name,
    'planchart.parent.id': parent?.planId,
  }
}

/**
 * Records a plan's creation, under the caller's span, and gives the plan with that span as its origin.
 * It ends at once, so it is exported however the processes that later work on the plan may end.
 */
export function withOrigin(api: Api, plan: Plan): Plan {
  const span = tracerOf(api).startSpan(`create ${plan.action}`, { attributes: attributesOf(plan) })
  span.end()
  const { traceId, spanId, traceFlags } = span.spanContext()
  return api.isSpanContextValid(span.spanContext()) ? { ...plan, trace: { traceId, spanId, traceFlags } } : plan
}

/** For a plan that was made without an SDK, every process derives the same one from the id of its family's first. */
export function originOf(api: Api, { trace, id, parent }: Plan): SpanContext {
  if (trace) return { ...trace, isRemote: true }
  const digest = createHash('sha256')
    .update(parent?.ancestors[0] ?? id)
    .digest('hex')
  const [traceId, spanId] = [digest.slice(0, 32), digest.slice(32, 48)]
  return { traceId, spanId, traceFlags: api.TraceFlags.SAMPLED, isRemote: true }
}
