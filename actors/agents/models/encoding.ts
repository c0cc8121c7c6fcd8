import { PlanchartError } from '../../../machines/model/errors.ts'
import type { Json } from '../../../machines/model/json.ts'
import { isObject } from '../classify/clues.ts'
import { messageOf } from '../classify/describe.ts'

/** Marks an object that stands for a value which JSON lacks. */
const TAG = '$encoded'

const DECODERS = {
  Date: (text: string | null) => new Date(text ?? NaN),
  URL: (text: string) => new URL(text),
  BigInt: (text: string) => BigInt(text),
  Buffer: (text: string) => Buffer.from(text, 'base64'),
  Uint8Array: (text: string) => new Uint8Array(Buffer.from(text, 'base64')),
  Object: (entries: [string, unknown][]) => Object.fromEntries(entries),
}

function tagged(type: keyof typeof DECODERS, value: unknown): object {
  return { [TAG]: type, value }
}

/** `value` has been through its `toJSON` already, so the type is read from its holder. */
function replace(this: Record<string, unknown>, key: string, value: unknown): unknown {
  const original = this[key]
  if (original instanceof Date) return tagged('Date', value)
  if (original instanceof URL) return tagged('URL', value)
  if (typeof original === 'bigint') return tagged('BigInt', String(original))
  if (original instanceof Uint8Array) {
    return tagged(Buffer.isBuffer(original) ? 'Buffer' : 'Uint8Array', Buffer.from(original).toString('base64'))
  }
  return isObject(value) && TAG in value ? tagged('Object', Object.entries(value)) : value
}

function revive(_key: string, value: unknown): unknown {
  if (!isObject(value) || !(TAG in value)) return value
  const { [TAG]: type, value: encoded } = value as { [TAG]: keyof typeof DECODERS; value: never }
  return DECODERS[type](encoded)
}

/** What `JSON.stringify` makes of a value, which is what a model is sent, but with Dates, URLs, bytes and BigInts kept. */
export function encode(value: unknown, label: string): Json | undefined {
  try {
    const text: string | undefined = JSON.stringify(value, replace)
    return text === undefined ? undefined : (JSON.parse(text) as Json)
  } catch (error) {
    throw new PlanchartError('INVALID_INPUT', `${label} cannot be recorded: ${messageOf(error)}`)
  }
}

export function decode(json: Json | undefined): unknown {
  return json === undefined ? undefined : JSON.parse(JSON.stringify(json), revive)
}
