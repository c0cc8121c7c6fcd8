import type { CallError } from '../../../machines/model/calls.ts'
import type { Secrets } from '../../../store/secrets.ts'
import { classify } from '../../agents/classify/index.ts'

export function toCallError(thrown: unknown, secrets: Secrets): CallError {
  const { message, exceptionType } = classify(thrown, 'function', secrets)
  const { name, status, statusCode = status, code } = Object(thrown)
  return {
    name: typeof name === 'string' ? name : exceptionType,
    message,
    ...(Number.isFinite(statusCode) && { status: statusCode }),
    ...((typeof code === 'string' || Number.isFinite(code)) && { code }),
  }
}

export function toError({ message, ...fields }: CallError): Error {
  return Object.assign(new Error(message), fields)
}

/** The error and those that it wraps. */
export function causesOf(thrown: unknown): Set<unknown> {
  const causes = new Set([thrown])
  for (const each of causes) {
    const { cause, errors } = Object(each)
    for (const inner of [cause, ...(Array.isArray(errors) ? errors : [])]) if (inner !== undefined) causes.add(inner)
  }
  return causes
}
