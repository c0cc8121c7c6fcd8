import { z } from 'zod'
import type { Child, Children } from '../../machines/model/action.ts'
import type { JsonObject } from '../../machines/model/json.ts'
import { LIMITS } from '../../machines/model/limits.ts'
import { converting, label, qualifiedName, report, uniqueNames } from './fields.ts'
import { toJson } from './json.ts'

const child = z.strictObject({
  name: label,
  action: qualifiedName('action'),
  args: z
    .record(
      z.string(),
      z.union([z.string(), z.number(), z.boolean(), z.array(z.unknown()), z.looseObject({})]).nullable(),
    )
    .transform(converting((args) => toJson(args, LIMITS.stepOutputBytes) as JsonObject))
    .default({}),
  dependsOn: z.array(label).default([]),
})

export const childrenSchema: z.ZodType<Children> = z
  .strictObject({
    mode: z.enum(['parallel', 'sequential', 'dependency_ordered']).optional(),
    maxParallel: z.int().min(1).default(5),
    failFast: z.boolean().default(true),
    plans: z.array(child).max(LIMITS.childrenPerStep).superRefine(uniqueNames('child')),
  })
  .transform(({ mode: given, ...children }, context): Children => {
    const mode =
      given ?? (children.plans.some(({ dependsOn }) => dependsOn.length > 0) ? 'dependency_ordered' : 'parallel')
    const names = new Set(children.plans.map(({ name }) => name))
    for (const [index, { dependsOn }] of children.plans.entries()) {
      const path = ['plans', index, 'dependsOn']
      const unknown = dependsOn.find((name) => !names.has(name))
      if (unknown !== undefined)
        report(context, { path, message: `names "${unknown}", which is not one of these plans` })
      if (dependsOn.length > 0 && mode !== 'dependency_ordered') {
        report(context, { path, message: `is only for the mode dependency_ordered, not ${mode}` })
      }
    }
    const stuck = neverReady(children.plans)
    if (stuck.length > 0)
      report(context, { path: ['plans'], message: `wait for each other in a cycle: ${stuck.join(', ')}` })
    return { mode, ...children }
  })

/** The children that could never start, however many others finished. */
function neverReady(plans: Child[]): string[] {
  const waiting = new Set(plans.map(({ name }) => name))
  for (let before = -1; waiting.size !== before; ) {
    before = waiting.size
    for (const { name, dependsOn } of plans) if (!dependsOn.some((other) => waiting.has(other))) waiting.delete(name)
  }
  return [...waiting]
}
