import type { Attributes, Context, Link, Span } from '@opentelemetry/api'
import { hasFailed, isAtRest, type Phase, type Plan, positionOf } from '../../machines/model/plan.ts'
import { type Api, tracerOf } from './api.ts'
import { attributesOf, originOf } from './origin.ts'

export interface TrySpan {
  /** Calls `body` with this span as the active one. */
  around<Value>(body: () => Value): Value
  /** `failure` is the error's category. */
  end(failure: string | undefined): void
}

/** The spans of one spell of ownership. They follow the plan's state, so no way out of a state leaves one open. */
export class PlanTrace {
  readonly #api: Api
  /** That of the call which took the plan up. */
  readonly #caller: Context
  #plan: Span | undefined
  #phase: { name: Phase; span: Span } | undefined
  #try: Span | undefined
  #step: { index: number; span: Span } | undefined

  constructor(api: Api) {
    this.#api = api
    this.#caller = api.context.active()
  }

  /** Takes the plan after each event. */
  follow(plan: Plan): void {
    if (isAtRest(plan) || plan.phase !== this.#phase?.name) this.#endPhase(failureOf(plan))
    else if (plan.nextStep !== this.#step?.index) this.#endStep(undefined)
    if (isAtRest(plan) || this.#phase) return
    this.#plan ??= this.#startPlan(plan)
    const span = this.#start(plan.phase, this.#plan, plan, { 'planchart.phase': plan.phase })
    this.#phase = { name: plan.phase, span }
  }

  /** A step's span starts with its first try, and lasts through its automatic retries and its checkpoint. */
  startTry(plan: Plan, { label, step, mode }: { label: string; step?: number; mode: string }, number: number): TrySpan {
    const place = { 'planchart.step.index': step, 'planchart.step.name': step === undefined ? undefined : label }
    if (step !== undefined) {
      this.#step ??= { index: step, span: this.#start(`step ${label}`, this.#phase?.span, plan, place) }
    }
    const attributes = { ...place, 'planchart.try': number, 'planchart.mode': mode }
    const span = this.#start(`try ${label}`, (this.#step ?? this.#phase)?.span, plan, attributes)
    this.#try = span
    return this.#handleOf(span)
  }

  /** A call that is replayed has none. */
  startCall(plan: Plan, name: string): TrySpan {
    return this.#handleOf(this.#start(`call ${name}`, this.#try, plan, { 'planchart.call.name': name }))
  }

  #handleOf(span: Span): TrySpan {
    return {
      around: (body) => this.#api.context.with(this.#api.trace.setSpan(this.#caller, span), body),
      end: (failure) => this.#end(span, failure),
    }
  }

  /** `isLost` means that the plan could no longer be written: the store failed, or another process took over. */
  end(plan: Plan, isLost: boolean): void {
    const failure = isLost ? 'interrupted' : failureOf(plan)
    this.#endPhase(failure)
    this.#end(
      this.#plan?.setAttributes({ 'planchart.state': positionOf(plan), 'planchart.attempt': plan.attempt }),
      failure,
    )
  }

  #startPlan(plan: Plan): Span {
    const { trace } = this.#api
    const caller = trace.getSpanContext(this.#caller)
    return this.#start(
      `plan ${plan.action}`,
      trace.wrapSpanContext(originOf(this.#api, plan)),
      plan,
      {},
      caller && [{ context: caller }],
    )
  }

  #start(name: string, parent: Span | undefined, plan: Plan, attributes: Attributes, links?: Link[]): Span {
    const context = parent ? this.#api.trace.setSpan(this.#caller, parent) : this.#caller
    return tracerOf(this.#api).startSpan(name, { attributes: { ...attributesOf(plan), ...attributes }, links }, context)
  }

  #endPhase(failure: string | undefined): void {
    this.#endStep(failure)
    this.#end(this.#phase?.span, failure)
    this.#phase = undefined
  }

  #endStep(failure: string | undefined): void {
    this.#end(this.#step?.span, failure)
    this.#step = undefined
  }

  #end(span: Span | undefined, failure: string | undefined): void {
    if (failure)
      span?.setAttribute('error.type', failure).setStatus({ code: this.#api.SpanStatusCode.ERROR, message: failure })
    span?.end()
  }
}

function failureOf(plan: Plan): string | undefined {
  return hasFailed(plan) ? plan.error?.category : undefined
}
