import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { readActionFile } from '../../actors/input/action-file.ts'
import { scratch } from '../commands/scratch.ts'

export function read(contents) {
  const path = join(scratch(), 'action.yaml')
  writeFileSync(path, contents)
  return readActionFile(path)
}

/** "CODE message" of a call that must be refused, without the path of the file. */
export async function refusalOf(call) {
  try {
    await call()
  } catch (error) {
    return `${error.code} ${error.message.replaceAll(/^\S+action\.yaml,? /gm, '')}`
  }
  return 'accepted'
}
