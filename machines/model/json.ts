/** A value that survives being stored: what `JSON.parse` can return. */
export type Json = null | boolean | number | string | Json[] | JsonObject

export interface JsonObject {
  [key: string]: Json
}
