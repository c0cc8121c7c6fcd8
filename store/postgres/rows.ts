import { createHash } from 'node:crypto'
import { PlanchartError } from '../../machines/model/errors.ts'
import { seal, unseal } from '../level/checksum.ts'

/** Stands for a term or a key in an index, as a `uuid`. */
export function digest(text: string): string {
  return createHash('sha256').update(text, 'utf16le').digest('hex').slice(0, 32)
}

export function refusal(subject: string, reason: string): PlanchartError {
  return new PlanchartError('INVALID_INPUT', `Cannot store ${subject}: ${reason}. Nothing was written.`)
}

/** The same JSON, in a form that a database of any encoding can hold. */
export function inAscii(json: string): string {
  return json.replace(/[\u0080-\uffff]/g, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`)
}

/** JSON, with a checksum that also covers what it is the value of. */
export function encode(subject: string, value: unknown): string {
  let json: string | undefined
  try {
    json = JSON.stringify(value)
  } catch (error) {
    throw refusal(subject, (error as Error).message)
  }
  if (json === undefined) throw refusal(subject, 'JSON cannot hold it')
  return seal(subject, inAscii(json))
}

export function faultOf(subject: string, text: string | null): string {
  return `The database is damaged: ${subject} ${text === null ? 'is missing' : 'fails its checksum'}.`
}

export function isIntact(subject: string, text: string | null): boolean {
  return unseal(subject, text ?? undefined) !== undefined
}

export function decode(subject: string, text: string | null): unknown {
  const json = unseal(subject, text ?? undefined)
  if (json !== undefined) return JSON.parse(json)
  throw new PlanchartError('STORE_DAMAGED', `${faultOf(subject, text)} Run \`planchart doctor\`.`)
}

// Checksums cover these names, so they are part of the stored format.
export const planName = (id: string): string => `plan ${id}`
export const eventName = (id: string, sequence: number): string => `event ${sequence} of plan ${id}`
export const documentName = (collection: string, key: string): string => `"${key}" in ${collection}`
