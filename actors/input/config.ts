import { dirname } from 'node:path'
import { z } from 'zod'
import { LIMITS } from '../../machines/model/limits.ts'
import { setup, validation } from './action.ts'
import { confineSchema } from './confine.ts'
import { parseDocument } from './document.ts'
import { command, label, qualifiedName, withDurations, withoutUndefined } from './fields.ts'
import { readTextFile } from './text-file.ts'
import type { ConfineInput, SetupInput, ValidationInput } from './types.ts'

/** What a project gives to the plans that have no action file. */
export interface ProjectSettings {
  /** Who takes a prompt. */
  actor?: string
  /** Installs the dependencies in each new sandbox. */
  setup?: string | SetupInput
  /** Commands that must succeed before an apply. */
  checks?: readonly (string | ValidationInput)[]
  /** Globs of ignored files to copy into the sandbox. */
  include?: readonly string[]
  confine?: boolean | ConfineInput
}

export interface ProjectConfig extends ProjectSettings {
  file: string
  /** The folder that the file is in, which is the project's. */
  root: string
}

function oneOrMany<Item>(one: z.ZodType<Item>, item: z.ZodType<Item>): z.ZodType<Item[]> {
  return z.union([one, z.array(item)]).transform((given) => [given].flat() as Item[])
}

/** `.planchart.yaml`. What comes out is input again, since it goes into an action. */
export const configSchema: z.ZodType<ProjectSettings> = z
  .strictObject({
    actor: qualifiedName('actor').optional(),
    setup: setup.transform((given) => withDurations(given) as SetupInput).optional(),
    checks: oneOrMany<string | ValidationInput>(
      command,
      z.union([command, validation.transform((given) => withDurations(given) as ValidationInput)]),
    ).optional(),
    include: oneOrMany(label, label).optional(),
    confine: confineSchema.optional(),
  })
  .transform(withoutUndefined)

export async function readConfig(file: string): Promise<ProjectConfig> {
  const text = await readTextFile(file, LIMITS.actionFileBytes)
  const isBlank = text.split('\n').every((line) => /^\s*(---\s*)?(#|$)/.test(line))
  return { file, root: dirname(file), ...(isBlank ? {} : parseDocument(text, file, configSchema)) }
}
