import { stringify } from 'yaml'
import type { z } from 'zod'
import type { Step } from '../../machines/model/action.ts'
import { LIMITS } from '../../machines/model/limits.ts'
import { checkSteps, steps } from './action.ts'
import { parse } from './check.ts'
import { parseDocument } from './document.ts'
import { report, withDurations } from './fields.ts'
import { describe, isPlainObject } from './problems.ts'
import { snakeCase } from './reader.ts'
import { knownKeys, type Shape, shapeOf, shapeUnder } from './shape.ts'
import { readTextFile } from './text-file.ts'
import type { StepInput } from './types.ts'

// Steps on their way to a person who edits them, and back.

/** The input that would be checked into this very step. */
export function toStepInput(step: Step): StepInput {
  const { retry, waitFor } = step
  return withDurations({
    ...step,
    ...(retry && { retry: withDurations(retry) }),
    ...(waitFor && { waitFor: withDurations(waitFor) }),
  }) as StepInput
}

/** Only the keys that the schema names are ours to respell. */
function asWritten(value: unknown, shape: Shape): unknown {
  if (Array.isArray(value)) return value.map((item) => asWritten(item, shapeUnder(shape, 0)))
  if (!isPlainObject(value) || knownKeys(shape).length === 0) return value
  return Object.fromEntries(
    Object.entries(value).map(([key, inner]) => [snakeCase(key), asWritten(inner, shapeUnder(shape, key))]),
  )
}

/** A blank line sets the steps apart, and no line is folded, so that each can be cut and pasted as it stands. */
export function toYaml(list: StepInput[]): string {
  const options = { lineWidth: 0, aliasDuplicateObjects: false }
  const items = list.map((step) => stringify(asWritten([step], shapeOf(steps)), options))
  // After a text that ends in blank lines, one more would become part of it.
  return items.reduce((text, item) => text + (text && !text.endsWith('\n\n') ? '\n' : '') + item, '') || '[]\n'
}

function stepsAfter(finished: string[], executionActor: string): z.ZodType<Step[]> {
  const taken = new Set(finished)
  return steps.transform((listed, context) => {
    for (const [index, { name }] of listed.entries()) {
      if (!taken.has(name)) continue
      report(context, { path: [index, 'name'], message: `must be unique: a finished step is ${describe(name)} too` })
    }
    if (finished.length + listed.length > LIMITS.stepsPerPlan) {
      report(context, { path: [], message: `would give the plan over ${LIMITS.stepsPerPlan} steps`, isLimit: true })
    }
    checkSteps(listed, executionActor, context, [], finished)
    return listed
  })
}

/** Checks steps that are to follow the finished ones with these names. In text, a refusal names each problem's line. */
export async function readSteps(given: unknown, finished: string[], executionActor: string): Promise<Step[]> {
  const schema = stepsAfter(finished, executionActor)
  if (typeof given === 'string') return parseDocument(given.replaceAll(/\r\n?/g, '\n'), 'The text', schema, 'steps')
  if (!isPlainObject(given) || typeof given.file !== 'string') return parse(schema, given, 'steps')
  return parseDocument(await readTextFile(given.file, LIMITS.actionFileBytes), given.file, schema, 'steps')
}
