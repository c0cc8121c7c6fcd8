import type * as BullMq from 'bullmq'
import type Pg from 'pg'
import { PlanchartError } from '../../machines/model/errors.ts'

/** Only a cluster needs these packages, so they are installed by those who run one. */
async function peer<Module>(name: string, loading: Promise<Module>): Promise<Module> {
  try {
    return await loading
  } catch (cause) {
    if (!String((cause as NodeJS.ErrnoException).code).endsWith('MODULE_NOT_FOUND')) throw cause
    const advice = 'Install it beside planchart (with --global, if that is global): npm install pg@8 bullmq@6'
    throw new PlanchartError('IO_ERROR', `A cluster needs the package ${name}, which is missing. ${advice}`, { cause })
  }
}

export async function loadPg(): Promise<typeof Pg> {
  return (await peer('pg', import('pg'))).default
}

export function loadBullMq(): Promise<typeof BullMq> {
  return peer('bullmq', import('bullmq'))
}
