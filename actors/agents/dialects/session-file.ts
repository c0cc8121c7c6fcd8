import { readdir, readFile } from 'node:fs/promises'
import { join } from 'node:path'
import { jsonIn } from '../json-in.ts'

/**
 * For a program that is stopped before it prints its usage, and keeps a file of each session somewhere in this folder.
 * Gives the lines of that file which have the key, or none if it cannot be read.
 */
export async function sessionLines(folder: string, nameEnding: string, key: string): Promise<object[]> {
  const names = await readdir(folder, { recursive: true }).catch(() => [])
  const file = names.find((name) => name.endsWith(nameEnding))
  const text = file === undefined ? '' : await readFile(join(folder, file), 'utf8').catch(() => '')
  return text.split('\n').flatMap((line) => (line.includes(`"${key}"`) ? jsonIn(line) : []))
}
