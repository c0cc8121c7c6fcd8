import { z } from 'zod'
import type { Profile } from '../../machines/model/profiles.ts'
import { converting } from './fields.ts'
import { describe, Misfit } from './problems.ts'

/** A file gives text wherever text is allowed, so a threshold may come as either. */
const autonomy = z.union([z.string(), z.number()]).transform(
  converting((given) => {
    if (given === 'auto' || given === 'ask') return given
    if (given !== '' && Number(given) >= 0 && Number(given) <= 1) return Number(given)
    throw new Misfit(`must be auto, ask, or a confidence from 0 to 1, not ${describe(given)}`)
  }),
)

export const profileSchema: z.ZodType<Profile> = z.strictObject({
  name: z.string().regex(/^\w[\w.-]*(\/\w[\w.-]*)?$/, 'must be made of letters, digits, "_", "-" and "."'),
  description: z.string().optional(),
  execute: autonomy.default('ask'),
  step: autonomy.default('auto'),
  apply: autonomy.default('ask'),
})
