import type { Argument, ArgumentType, ArgumentValue } from '../../machines/model/action.ts'
import type { Json } from '../../machines/model/json.ts'
import { toJson } from './json.ts'
import { describe, formatBytes, Misfit } from './problems.ts'

/** Linux starts no program if one `NAME=value`, with the NUL that ends it, is longer. */
const MAX_VARIABLE_BYTES = 128 * 1024

// `Number()` alone would also take "", "0x10" and "Infinity".
const DECIMAL = /^[+-]?(\d+(\.\d*)?|\.\d+)(e[+-]?\d+)?$/i
const TRUE = /^(true|yes|on|1)$/i
const FALSE = /^(false|no|off|0)$/i

const CONVERTERS: Record<ArgumentType, (given: unknown) => ArgumentValue> = {
  string: toText,
  integer: toInteger,
  float: toFloat,
  boolean: toBoolean,
  list: toList,
}

/** Gives a value the type of its argument, or throws a `Misfit`. A command line has only text, so text is converted. */
export function toArgumentValue(argument: Argument, given: unknown): ArgumentValue {
  const { name, type, minValue = -Infinity, maxValue = Infinity, validationPattern } = argument
  const value = CONVERTERS[type](given)
  if (!fitsVariable(variableName(name), variableText(value))) {
    const limit = formatBytes(MAX_VARIABLE_BYTES)
    throw new Misfit(`is larger than the limit of ${limit} for an environment variable`, { isLimit: true })
  }
  if (typeof value === 'number' && value < minValue) throw new Misfit(`must be at least ${minValue}, not ${value}`)
  if (typeof value === 'number' && value > maxValue) throw new Misfit(`must be at most ${maxValue}, not ${value}`)
  if (typeof value === 'string' && validationPattern !== undefined && !toPattern(validationPattern).test(value)) {
    throw new Misfit(`must match ${validationPattern} from start to end, and ${describe(value)} does not`)
  }
  return value
}

export function fitsVariable(name: string, text: string): boolean {
  return /^\w+$/.test(name) && !text.includes('\0') && Buffer.byteLength(`${name}=${text}\0`) <= MAX_VARIABLE_BYTES
}

export function variableName(argumentName: string): string {
  return `PLAN_ARG_${argumentName.toUpperCase().replaceAll('-', '_')}`
}

export function variableText(value: ArgumentValue): string {
  return typeof value === 'string' ? value : JSON.stringify(value)
}

/** An expression that the whole of a value must match. */
export function toPattern(source: string): RegExp {
  // Unicode mode refuses everyday patterns such as `[\w-.]`, so it is on only where it is needed.
  const flags = /\\[pu]\{/i.test(source) ? 'u' : ''
  try {
    // Compiled alone first: inside the group, `a)(b` would pass.
    return new RegExp(`^(?:${new RegExp(source, flags).source})$`, flags)
  } catch (error) {
    throw new Misfit(`is not a regular expression: ${String(error).split(': ').at(-1)}`)
  }
}

function toText(given: unknown): string {
  if (typeof given !== 'string') throw mustBe('text', given)
  if (given.includes('\0')) throw new Misfit('holds a NUL byte, which an environment variable cannot')
  return given
}

function toInteger(given: unknown): number {
  const number = readNumber(given)
  if (!Number.isInteger(number)) throw mustBe('a whole number', given)
  if (!Number.isSafeInteger(number)) throw new Misfit('has too many digits to be kept exactly')
  return number
}

function toFloat(given: unknown): number {
  const number = readNumber(given)
  if (!Number.isFinite(number)) throw mustBe('a number such as 1.5', given)
  return number
}

function readNumber(given: unknown): number {
  const isNumeric = typeof given === 'number' || (typeof given === 'string' && DECIMAL.test(given.trim()))
  // Adding zero turns -0, which cannot be stored, into 0.
  return isNumeric ? Number(given) + 0 : NaN
}

function toBoolean(given: unknown): boolean {
  if (typeof given === 'boolean') return given
  if (typeof given === 'string' && TRUE.test(given.trim())) return true
  if (typeof given === 'string' && FALSE.test(given.trim())) return false
  throw mustBe('true or false', given)
}

function toList(given: unknown): Json[] {
  const list = toJson(typeof given === 'string' ? readList(toText(given).trim()) : given, MAX_VARIABLE_BYTES)
  if (!Array.isArray(list)) throw mustBe('a list', given)
  return list
}

function readList(text: string): unknown {
  if (!text.startsWith('[')) return text.split(',').flatMap((item) => item.trim() || [])
  try {
    return JSON.parse(text)
  } catch {
    throw mustBe('a JSON array such as ["a","b"], or items with commas between them such as a,b', text)
  }
}

function mustBe(expected: string, given: unknown): Misfit {
  return new Misfit(`must be ${expected}, not ${describe(given)}`)
}

/** The variable through which a command sees the output of this step. */
export function sourceVariable(stepName: string): string {
  return `PLAN_FROM_${stepName.toUpperCase().replaceAll(/[^A-Z0-9]/g, '_')}`
}
