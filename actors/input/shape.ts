import { z } from 'zod'
import type { Path } from './problems.ts'

type Schema = z.core.$ZodType

/** What a schema takes at one place, seen through its defaults, transforms and unions. Empty where anything goes. */
export type Shape = Schema[]

export function shapeOf(schema: Schema): Shape {
  if (schema instanceof z.ZodUnion) return schema.options.flatMap(shapeOf)
  if (schema instanceof z.ZodPipe) return shapeOf(schema.in)
  const { def } = schema._zod
  return 'innerType' in def ? shapeOf(def.innerType as Schema) : [schema]
}

/** The shape under a key or an index. */
export function shapeUnder(shape: Shape, key: PropertyKey): Shape {
  return shape.flatMap((form) => {
    if (form instanceof z.ZodArray) return typeof key === 'number' ? shapeOf(form.element) : []
    if (form instanceof z.ZodRecord) return shapeOf(form.valueType)
    return form instanceof z.ZodObject && Object.hasOwn(form.shape, key) ? shapeOf(form.shape[String(key)]) : []
  })
}

export function shapeAt(schema: Schema, path: Path): Shape {
  return path.reduce(shapeUnder, shapeOf(schema))
}

/** Empty where the user chooses the keys. */
export function knownKeys(shape: Shape): string[] {
  return [...new Set(shape.flatMap((form) => (form instanceof z.ZodObject ? Object.keys(form.shape) : [])))]
}

export function takesText(shape: Shape): boolean {
  return shape.some((form) => form._zod.def.type === 'string')
}
