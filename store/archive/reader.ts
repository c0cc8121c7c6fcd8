import { type FileHandle, open, stat } from 'node:fs/promises'
import { PlanchartError } from '../../machines/model/errors.ts'
import type { JournalEvent } from '../../machines/model/records.ts'
import { unlessMissing } from '../git/disk.ts'
import type { LogEntry } from '../logs/index.ts'
import { damagedArchive, readArchive } from './file.ts'
import { type ArchiveRecord, type Contents, type Kind, SHAPES } from './records.ts'

export type ArchivedPlan = Contents['plan'] & {
  events: JournalEvent[]
  /** Empty for a plan with no files. */
  pack: Buffer
  /** Read from the file as it is asked for, so it lasts only until the next plan. */
  log: AsyncIterable<LogEntry>
}

export interface Archive {
  catalog: Contents['catalog']
  /** One in memory at a time. Each call starts from the first. */
  plans(): AsyncGenerator<ArchivedPlan>
}

/** Calls `use` only if the whole archive passes its checksum, and every record has its shape. */
export async function withArchive<Value>(file: string, use: (archive: Archive) => Promise<Value>): Promise<Value> {
  const found = await unlessMissing(stat(file))
  if (!found) throw new PlanchartError('NOT_FOUND', `There is no file ${file}`)
  if (!found.isFile()) throw new PlanchartError('INVALID_INPUT', `${file} is not a regular file`)
  const handle = await open(file)
  try {
    let last: ArchiveRecord | undefined
    for await (const line of readArchive(handle, file)) last = parseRecord(line, file)
    if (last?.[0] !== 'catalog') throw damagedArchive(file, 'it has no catalog')
    return await use({ catalog: last[1], plans: () => plansIn(handle, file) })
  } finally {
    await handle.close()
  }
}

function parseRecord(line: string, file: string): ArchiveRecord {
  try {
    const record = JSON.parse(line) as ArchiveRecord
    SHAPES[record[0]].parse(record[1])
    return record
  } catch {
    throw damagedArchive(file, `a record cannot be read (${JSON.stringify(line.slice(0, 40))}…)`)
  }
}

async function* plansIn(handle: FileHandle, file: string): AsyncGenerator<ArchivedPlan> {
  const lines = readArchive(handle, file)
  let next: ArchiveRecord | undefined

  async function advance(): Promise<void> {
    const { done, value } = await lines.next()
    next = done ? undefined : (JSON.parse(value) as ArchiveRecord)
  }

  /** The records of one kind that come next. */
  async function* run<Wanted extends Kind>(kind: Wanted): AsyncGenerator<Contents[Wanted]> {
    while (next?.[0] === kind) {
      const content = next[1] as Contents[Wanted]
      await advance()
      yield content
    }
  }

  try {
    await advance()
    for await (const plan of run('plan')) {
      const events: JournalEvent[] = []
      for await (const event of run('event')) events.push(event)
      if (events.length !== plan.sequence || events.some(({ sequence }, index) => sequence !== index + 1)) {
        throw damagedArchive(file, `plan ${plan.body.id} lacks some of its events`)
      }
      const pieces: Buffer[] = []
      for await (const piece of run('pack')) pieces.push(Buffer.from(piece, 'base64'))
      yield { ...plan, events, pack: Buffer.concat(pieces), log: run('log') }
      while (next?.[0] === 'log') await advance()
    }
    if (next?.[0] !== 'catalog') throw damagedArchive(file, 'its records are out of order')
  } finally {
    await lines.return(undefined)
  }
}
