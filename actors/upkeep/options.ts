import ms from 'ms'
import { z } from 'zod'
import { parse } from '../input/check.ts'
import { converting, label } from '../input/fields.ts'
import { qualify } from '../input/names.ts'
import { describe, Misfit } from '../input/problems.ts'

export interface GcOptions {
  /** How long ago a plan must have finished: `'12h'`, `'90d'`, or milliseconds. Default: 30 days. */
  olderThan?: string | number
  /** Only these plans, whatever their age, and even if they are damaged. */
  plans?: readonly string[]
  /** Also remove finished plans that hold changes which were never applied. */
  includeUnapplied?: boolean
  /** Report what would go, and remove nothing. */
  dryRun?: boolean
}

export interface ExportOptions {
  /** Default: all of them. */
  plans?: readonly string[]
}

export interface ImportOptions {
  /** Where each project is on this machine, by name. */
  projects?: Record<string, string>
}

/** Unlike a timeout, an age has no upper limit. */
function toAgeMs(given: string | number): number {
  const hasUnit = typeof given === 'string' && /^.{1,99}[a-z]$/i.test(given)
  const ageMs = hasUnit ? ms(given as ms.StringValue) : given
  if (typeof ageMs === 'number' && ageMs >= 0) return ageMs
  throw new Misfit(`must be a number with one unit, such as 0s, 12h or 30d, not ${describe(given)}`)
}

const path = z.string().min(1)
const plans = z.array(label).min(1).optional()

const gcOptions = z
  .strictObject({
    olderThan: z.union([z.string(), z.number()]).transform(converting(toAgeMs)).optional(),
    plans,
    includeUnapplied: z.boolean().default(false),
    dryRun: z.boolean().default(false),
  })
  .refine(({ olderThan, plans }) => !plans || olderThan === undefined, 'cannot both name plans and give an age')

export type GcRequest = z.output<typeof gcOptions>

export function parseGcOptions(input: unknown): GcRequest {
  return parse(gcOptions, input, 'options')
}

export function parseExportOptions(input: unknown): ExportOptions {
  return parse(z.strictObject({ plans }), input, 'options')
}

/** Gives the folders by the projects' whole names. */
export function parseImportOptions(input: unknown): Map<string, string> {
  const { projects = {} } = parse(z.strictObject({ projects: z.record(z.string(), path).optional() }), input, 'options')
  return new Map(Object.entries(projects).map(([name, folder]) => [qualify(name, 'project'), folder]))
}

export function parseFile(input: unknown): string {
  return parse(path, input, 'file')
}
