import type { Action } from '../../machines/model/action.ts'
import { actionSchema } from './action.ts'
import { readDocument } from './document.ts'

/** Reads and checks an action file, as docs/action-file.md describes it. */
export function readActionFile(path: string): Promise<Action> {
  return readDocument(path, actionSchema)
}
