import type { JsonObject } from '../../machines/model/json.ts'
import type { FileKind } from '../input/json-schema.ts'

export type { FileKind }

/**
 * The JSON Schema of an action file, an actor file or `.planchart.yaml`, made from what checks that file.
 * It has the keys and their types. Rules between keys, such as unique names, are checked only when the file is read.
 */
export async function fileSchema(kind: FileKind): Promise<JsonObject> {
  return (await import('../input/json-schema.ts')).jsonSchemaOf(kind)
}
