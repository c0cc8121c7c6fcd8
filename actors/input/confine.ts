import { z } from 'zod'
import type { Confinement } from '../../machines/model/confinement.ts'
import { label } from './fields.ts'

const HOST = /^(localhost|(\*\.)?[\w-]+(\.[\w-]+)+|\[[\da-f:.]+\])(:(?<port>[1-9]\d*))?$/i
const MAX_PORT = 65_535

function isHost(text: string): boolean {
  const match = HOST.exec(text)
  return match !== null && Number(match.groups?.port ?? 0) <= MAX_PORT
}

const host = label
  .toLowerCase()
  .refine(isHost, 'must be a host with no scheme or path, such as example.com, *.example.com or 127.0.0.1:8080')

const path = label
  .refine((text) => /^(\/|~$|~\/)/.test(text), 'must be an absolute path, or start with ~/')
  .refine((text) => !/[*?[\]]/.test(text), 'must name one file or folder, without * ? [ or ]')
  .refine((text) => !text.split('/').includes('..'), 'must not hold ..')

const rules = z.strictObject({
  network: z.array(host).default([]),
  write: z.array(path).default([]),
  hide: z.array(path).default([]),
  read: z.array(path).default([]),
})

/** `true` is confinement with nothing listed, and `false` is none. */
export const confineSchema: z.ZodType<Confinement | undefined> = z
  .union([z.boolean(), rules])
  .transform((given) => (given === true ? rules.parse({}) : given || undefined))
