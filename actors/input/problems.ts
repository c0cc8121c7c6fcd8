import { PlanchartError } from '../../machines/model/errors.ts'

/** The keys and indexes that lead to a value. */
export type Path = readonly PropertyKey[]

/** One thing wrong with an input. */
export interface Problem {
  path: Path
  /** Reads on from the name of the value: "must be a list". */
  message: string
  isLimit?: boolean
}

/** Thrown by a check that sees only a value. Whoever catches it knows what the value is called. */
export class Misfit extends Error implements Problem {
  readonly path: Path
  readonly isLimit: boolean

  constructor(message: string, { path = [], isLimit = false }: Partial<Problem> = {}) {
    super(message)
    this.path = path
    this.isLimit = isLimit
  }
}

/** For a `catch`: anything but a misfit is not the input's fault, and goes on its way. */
export function problemOf(error: unknown, at: Path = []): Problem {
  if (!(error instanceof Misfit)) throw error
  return { path: [...at, ...error.path], message: error.message, isLimit: error.isLimit }
}

const MAX_PROBLEMS_SHOWN = 20
const MAX_QUOTED_LENGTH = 60
const MAX_PATH_SHOWN = 12

/** One error for all the problems, a line each. */
export function refusal<P extends Problem>(problems: P[], explain: (problem: P) => string): PlanchartError {
  const lines = problems.slice(0, MAX_PROBLEMS_SHOWN).map(explain)
  if (problems.length > lines.length) lines.push(`…and ${problems.length - lines.length} more`)
  const code = problems.some((problem) => problem.isLimit) ? 'LIMIT_EXCEEDED' : 'INVALID_INPUT'
  return new PlanchartError(code, lines.join('\n'))
}

/** `output.items[2]["due date"]` */
export function formatPath(root: string, path: Path): string {
  let text = root
  for (const key of path.slice(0, MAX_PATH_SHOWN)) {
    if (typeof key === 'number') text += `[${key}]`
    else if (/^[\w-]{1,60}$/.test(String(key))) text += text === '' ? String(key) : `.${String(key)}`
    else text += `[${quote(String(key))}]`
  }
  return path.length > MAX_PATH_SHOWN ? `${text}…` : text
}

/** Escaped and cut short, so that no input can flood or drive the terminal that shows it. */
export function quote(text: string): string {
  return JSON.stringify(text.length > MAX_QUOTED_LENGTH ? `${text.slice(0, MAX_QUOTED_LENGTH)}…` : text)
}

/** What was found, as a message names it: `"abc"`, `NaN`, `a list`, `a Date`. */
export function describe(value: unknown): string {
  if (typeof value === 'string') return quote(value)
  if (typeof value === 'bigint') return 'a BigInt'
  if (typeof value === 'function' || typeof value === 'symbol') return `a ${typeof value}`
  if (typeof value !== 'object' || value === null) return String(value)
  if (Array.isArray(value)) return 'a list'
  if (isPlainObject(value)) return 'a map of keys'
  const kind = value.constructor?.name
  if (!kind || kind === 'Object') return 'an instance of a class'
  return `${/^[AEIO]/.test(kind) ? 'an' : 'a'} ${kind}`
}

/** Does not compare with `Object.prototype`, because a test runner's sandbox has its own. */
export function isPlainObject(value: unknown): value is Record<string, unknown> {
  if (typeof value !== 'object' || value === null) return false
  const prototype: unknown = Object.getPrototypeOf(value)
  return prototype === null || Object.getPrototypeOf(prototype) === null
}

export function formatBytes(bytes: number): string {
  if (bytes % 2 ** 20 === 0) return `${bytes / 2 ** 20} MiB`
  return bytes % 2 ** 10 === 0 ? `${bytes / 2 ** 10} KiB` : `${bytes} bytes`
}
