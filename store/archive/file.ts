import { createHash, randomUUID } from 'node:crypto'
import { createWriteStream } from 'node:fs'
import { type FileHandle, rename, rm } from 'node:fs/promises'
import { dirname } from 'node:path'
import { pipeline } from 'node:stream/promises'
import { createGunzip, createGzip } from 'node:zlib'
import { PlanchartError } from '../../machines/model/errors.ts'
import { FORMAT } from '../format.ts'
import { flush } from '../git/disk.ts'

// An archive is gzipped text: a line that names the format, a line of JSON for each record, and the SHA-256 of those.

const HEADING = /^planchart archive (\d+)\n$/
const NEWLINE = 0x0a
const READ_BYTES = 256 * 1024

/** The file holds what it held before, or all of the records. */
export async function writeArchive(file: string, records: AsyncIterable<unknown>): Promise<void> {
  async function* lines(): AsyncGenerator<string> {
    const heading = `planchart archive ${FORMAT}\n`
    const hash = createHash('sha256').update(heading)
    yield heading
    for await (const record of records) {
      const line = `${JSON.stringify(record)}\n`
      hash.update(line)
      yield line
    }
    yield `sha256 ${hash.digest('hex')}\n`
  }

  const draft = `${file}.${randomUUID().slice(0, 8)}.draft`
  try {
    await pipeline(lines(), createGzip(), createWriteStream(draft, { flags: 'wx', mode: 0o600 }))
    await flush(draft)
    await rename(draft, file)
    await flush(dirname(file))
  } finally {
    await rm(draft, { force: true })
  }
}

export function damagedArchive(file: string, reason: string): PlanchartError {
  return new PlanchartError('INVALID_INPUT', `${file} is damaged: ${reason}. Copy or export it again.`)
}

/** Gives each record's JSON. The checksum comes last, so nothing is to be trusted until the whole has been read. */
export async function* readArchive(handle: FileHandle, file: string): AsyncGenerator<string> {
  const hash = createHash('sha256')
  let hasBegun = false
  let checksum: string | undefined
  try {
    for await (const bytes of linesOf(handle)) {
      const line = bytes.toString()
      if (checksum !== undefined) throw damagedArchive(file, 'it goes on after its checksum')
      if (!hasBegun) checkHeading(line, file)
      else if (line.startsWith('sha256 ')) checksum = line
      else yield line
      if (checksum === undefined) hash.update(bytes)
      hasBegun = true
    }
  } catch (error) {
    const { code, message } = error as NodeJS.ErrnoException
    if (!code?.startsWith('Z_')) throw error
    throw message === 'incorrect header check' ? notAnArchive(file) : damagedArchive(file, message)
  }
  if (!hasBegun) throw notAnArchive(file)
  if (checksum === undefined) throw damagedArchive(file, 'it is cut short')
  if (checksum !== `sha256 ${hash.digest('hex')}\n`) throw damagedArchive(file, 'it fails its checksum')
}

function checkHeading(line: string, file: string): void {
  const version = Number(HEADING.exec(line)?.[1])
  if (version >= 1 && version <= FORMAT) return
  if (!(version > FORMAT)) throw notAnArchive(file)
  throw new PlanchartError(
    'STORE_TOO_NEW',
    `${file} has format ${version}, and this release reads format ${FORMAT}. Upgrade Planchart to import it.`,
  )
}

function notAnArchive(file: string): PlanchartError {
  return new PlanchartError('INVALID_INPUT', `${file} is not an archive that \`planchart export\` wrote.`)
}

/** Each with its newline. `readline` would also split at characters that JSON leaves as they are. */
async function* linesOf(handle: FileHandle): AsyncGenerator<Buffer> {
  const text = createGunzip({ chunkSize: READ_BYTES })
  // A failure on either side also ends the loop below, which reports it.
  pipeline(bytesOf(handle), text).catch(() => {})
  let pieces: Buffer[] = []
  for await (let chunk of text as AsyncIterable<Buffer>) {
    for (let end = chunk.indexOf(NEWLINE); end >= 0; end = chunk.indexOf(NEWLINE)) {
      yield Buffer.concat([...pieces, chunk.subarray(0, end + 1)])
      pieces = []
      chunk = chunk.subarray(end + 1)
    }
    pieces.push(chunk)
  }
}

/** A handle's own stream would close it, and an archive is read more than once. */
async function* bytesOf(handle: FileHandle): AsyncGenerator<Buffer> {
  for (let position = 0; ; ) {
    const { bytesRead, buffer } = await handle.read(Buffer.allocUnsafe(READ_BYTES), 0, READ_BYTES, position)
    if (bytesRead === 0) return
    position += bytesRead
    yield buffer.subarray(0, bytesRead)
  }
}
