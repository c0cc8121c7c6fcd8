import { z } from 'zod'
import type { JsonObject } from '../../machines/model/json.ts'
import { actionSchema } from './action.ts'
import { actorSchema } from './actor.ts'
import { parse } from './check.ts'
import { configSchema } from './config.ts'
import { durationInput } from './fields.ts'
import { snakeCase } from './reader.ts'

type Node = z.core.JSONSchema.BaseSchema

const FILES = {
  action: { title: 'Planchart action', validator: actionSchema },
  actor: { title: 'Planchart actor', validator: actorSchema },
  config: { title: '.planchart.yaml', validator: configSchema },
}

export type FileKind = keyof typeof FILES

const DURATION: Node = {
  type: 'string',
  pattern: '^\\s*[\\d.]+ *[A-Za-z]+\\s*$',
  description: 'A number with one unit, such as 50ms, 2s, 5m or 1h',
}

function withTypes(node: Node, ...more: string[]): Node {
  return { ...node, type: [...new Set([node.type ?? [], more].flat())] as never }
}

function orNothing(node: Node): Node {
  const isPlain = node.type !== undefined && !node.enum && node.const === undefined
  return isPlain ? withTypes(node, 'null') : { anyOf: [node, { type: 'null' }] }
}

/**
 * What `Reader` does between a file and a validator: keys are in snake_case, an optional key may have nothing after it,
 * and a number or `true` is text wherever text is taken.
 */
function asInFile(node: Node): Node {
  const { properties, required = [], type } = node
  const inFile = { ...node }
  for (const key of ['anyOf', 'oneOf', 'allOf'] as const) if (node[key]) inFile[key] = node[key].map(asInFile)
  for (const key of ['items', 'additionalProperties'] as const) {
    if (typeof node[key] === 'object') inFile[key] = asInFile(node[key] as Node)
  }
  if (properties) {
    const entries = Object.entries(properties).map(([key, inner]) => {
      const value = asInFile(inner as Node)
      return [snakeCase(key), required.includes(key) ? value : orNothing(value)]
    })
    inFile.properties = Object.fromEntries(entries)
    inFile.required &&= required.map(snakeCase)
  }
  const isFreeText = [type].flat().includes('string') && !(node.enum ?? node.const ?? node.pattern)
  return isFreeText ? withTypes(inFile, 'number', 'boolean') : inFile
}

export function jsonSchemaOf(kind: FileKind): JsonObject {
  const { title, validator } = FILES[parse(z.enum(Object.keys(FILES) as FileKind[]), kind, 'kind')]
  const { $schema, ...shape } = z.toJSONSchema(validator, {
    io: 'input',
    // It is the draft that every editor knows.
    target: 'draft-7',
    unrepresentable: 'any',
    override({ zodSchema, jsonSchema }) {
      const { def } = zodSchema._zod
      if (zodSchema !== durationInput && !(def.type === 'pipe' && def.in === durationInput)) return
      delete jsonSchema.anyOf
      Object.assign(jsonSchema, DURATION)
    },
  })
  return { $schema, title, ...asInFile(shape) } as JsonObject
}
