import type { z } from 'zod'
import { LIMITS } from '../../machines/model/limits.ts'
import { check } from './check.ts'
import { formatPath, refusal } from './problems.ts'
import { Reader, snakeCase } from './reader.ts'
import { shapeOf } from './shape.ts'
import { parseSyntax } from './syntax.ts'
import { readTextFile } from './text-file.ts'

/**
 * Reads a YAML or JSON file with snake_case keys against a schema with camelCase ones. Only the keys that the schema
 * names are converted. A refusal gives the line of each problem, and its key as the file spells it.
 *
 * @example await readDocument('actor.yaml', z.strictObject({ maxTurns: z.int() })) // { maxTurns: 5 }
 */
export async function readDocument<T>(path: string, schema: z.ZodType<T>): Promise<T> {
  return parseDocument(await readTextFile(path, LIMITS.actionFileBytes), path, schema)
}

/** The same for text that is at hand. Messages say that it is from `source`, and start each key's path with `root`. */
export function parseDocument<T>(text: string, source: string, schema: z.ZodType<T>, root = ''): T {
  const syntax = parseSyntax(text, source)
  const reader = new Reader(syntax)
  const checked = check(schema, reader.read(shapeOf(schema)), snakeCase)
  if (checked.ok && reader.problems.length === 0) return checked.value

  const misfits = checked.ok ? [] : checked.problems.map((problem) => reader.place(problem))
  const problems = [...reader.problems, ...misfits].sort((a, b) => a.offset - b.offset)
  throw refusal(problems, (problem) => {
    const subject = formatPath(root, problem.path) || 'the file'
    return `${syntax.where(problem.offset)}: ${subject} ${problem.message}`
  })
}
