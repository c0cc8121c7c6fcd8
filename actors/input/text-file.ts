import { createReadStream } from 'node:fs'
import { buffer } from 'node:stream/consumers'
import { PlanchartError } from '../../machines/model/errors.ts'
import { describe, formatBytes } from './problems.ts'

/** Reads UTF-8 or UTF-16, with or without a byte order mark. Every line of the result ends in a plain newline. */
export async function readTextFile(path: string, maxBytes: number): Promise<string> {
  if (typeof path !== 'string')
    throw new PlanchartError('INVALID_INPUT', `The file must be a path, not ${describe(path)}`)
  const bytes = await readStart(path, maxBytes + 1)
  if (bytes.length > maxBytes) {
    throw new PlanchartError('LIMIT_EXCEEDED', `${path} is larger than the limit of ${formatBytes(maxBytes)}`)
  }
  const text = decode(bytes, path)
  if (text.includes('\0')) throw notText(path, text, '\0', 'holds a NUL byte, so it is not UTF-8 or UTF-16 text')
  return text.replaceAll(/\r\n?/g, '\n')
}

/** A pipe has no size to ask for, so the limit is kept by reading no further. */
async function readStart(path: string, length: number): Promise<Buffer> {
  try {
    return await buffer(createReadStream(path, { end: length - 1 }))
  } catch (cause) {
    const { code, message } = cause as NodeJS.ErrnoException
    if (code === 'ENOENT' || code === 'ENOTDIR') throw new PlanchartError('NOT_FOUND', `There is no file at ${path}`)
    if (code === 'EISDIR') throw new PlanchartError('INVALID_INPUT', `${path} is a folder, not a file`)
    throw new PlanchartError('IO_ERROR', `${path} cannot be read: ${message}`, { cause })
  }
}

function decode(bytes: Buffer, path: string): string {
  const encoding = encodingOf(bytes)
  try {
    return new TextDecoder(encoding, { fatal: true }).decode(bytes)
  } catch {
    // Guessing at a legacy code page could silently change a command.
    throw notText(path, new TextDecoder(encoding).decode(bytes), '\uFFFD', `is not valid ${encoding}`)
  }
}

/** Without a mark, UTF-16 shows by the zero half of its first character, which in YAML and JSON is ASCII. */
function encodingOf([first, second]: Buffer): string {
  if ((first === 0xfe && second === 0xff) || first === 0) return 'UTF-16BE'
  if ((first === 0xff && second === 0xfe) || second === 0) return 'UTF-16LE'
  return 'UTF-8'
}

function notText(path: string, text: string, culprit: string, reason: string): PlanchartError {
  const line = text.slice(0, text.indexOf(culprit)).split(/\r\n?|\n/).length
  return new PlanchartError('INVALID_INPUT', `${path}, line ${line}: the file ${reason}. Save it as UTF-8`)
}
