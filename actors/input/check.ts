import type { z } from 'zod'
import { notAKey } from './foreign-keys.ts'
import { describe, formatPath, type Path, type Problem, refusal } from './problems.ts'
import { knownKeys, shapeAt } from './shape.ts'

type Issue = z.core.$ZodIssue

export type Checked<T> = { ok: true; value: T } | { ok: false; problems: Problem[] }

/** Zod's names for types, in the words of someone who writes YAML. */
const TYPE_NAMES: Record<string, string> = {
  string: 'text',
  number: 'a number',
  int: 'a whole number',
  boolean: 'true or false',
  array: 'a list',
  object: 'a map of keys',
  record: 'a map of keys',
}

/** Checks what a host passed in. Messages call it `name`. */
export function parse<T>(schema: z.ZodType<T>, input: unknown, name: string): T {
  const checked = check(schema, input)
  if (checked.ok) return checked.value
  throw refusal(checked.problems, ({ path, message }) => `${formatPath(name, path)} ${message}`)
}

/** Runs a schema, and puts what it finds into our words. `format` gives a known key as the user would write it. */
export function check<T>(schema: z.ZodType<T>, input: unknown, format: (key: string) => string = String): Checked<T> {
  const result = schema.safeParse(input, { reportInput: true })
  if (result.success) return { ok: true, value: result.data }
  return { ok: false, problems: result.error.issues.flatMap((issue) => problemsOf(issue, [])) }

  function problemsOf(issue: Issue, parent: Path): Problem[] {
    const path = [...parent, ...issue.path]
    if (issue.code === 'unrecognized_keys') {
      const known = knownKeys(shapeAt(schema, path)).map(format)
      return issue.keys.map((key) => ({ path: [...path, key], message: unknownKey(format(key), known) }))
    }
    // Of a union's forms, the one whose type the value has is the one that was meant.
    const meant = issue.code === 'invalid_union' && issue.errors.find((form) => expectedTypes(form).length === 0)
    if (meant) return meant.flatMap((inner) => problemsOf(inner, path))
    return [{ path, message: explain(issue), isLimit: isLimit(issue) }]
  }
}

function unknownKey(key: string, known: string[]): string {
  // A key can be known to one form of a union, and unknown to the form that was chosen.
  return known.includes(key) ? 'does not go with the keys beside it' : notAKey(key, known)
}

function explain(issue: Issue): string {
  switch (issue.code) {
    case 'invalid_type':
      return mustBe(expectedTypes([{ ...issue, path: [] }]), issue.input) + quotingAdvice(issue.expected, issue.input)
    case 'invalid_union':
      if ('options' in issue && issue.options) return `must be ${either(issue.options.map(String))}`
      return mustBe(issue.errors.flatMap(expectedTypes), issue.input)
    case 'invalid_value':
      return mustBe(issue.values.map(String), issue.input)
    case 'too_small':
      return issue.origin !== 'number' && issue.minimum === 1
        ? 'must not be empty'
        : `must be ${issue.inclusive ? 'at least' : 'more than'} ${issue.minimum}`
    case 'too_big':
      return isLimit(issue)
        ? `has more than the limit of ${issue.maximum} items`
        : `must be ${issue.inclusive ? 'at most' : 'less than'} ${issue.maximum}${issue.origin === 'string' ? ' characters long' : ''}`
    default:
      return issue.message
  }
}

function quotingAdvice(expected: string, found: unknown): string {
  const isQuoted = typeof found === 'string' && /^(-?[\d.]+|true|false)$/.test(found)
  return isQuoted && (expected === 'number' || expected === 'boolean') ? '. Leave out the quotes' : ''
}

function isLimit(issue: Issue): boolean {
  return issue.code === 'custom' ? issue.params?.isLimit === true : issue.code === 'too_big' && issue.origin === 'array'
}

function expectedTypes(issues: Issue[]): string[] {
  return issues.flatMap((issue) =>
    issue.code === 'invalid_type' && issue.path.length === 0 ? (TYPE_NAMES[issue.expected] ?? issue.expected) : [],
  )
}

function mustBe(choices: string[], found: unknown): string {
  return found === undefined ? 'is required' : `must be ${either(choices)}, not ${describe(found)}`
}

function either(choices: string[]): string {
  return new Intl.ListFormat('en-GB', { type: 'disjunction' }).format(choices)
}
