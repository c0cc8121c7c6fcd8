import { chat } from './chat.ts'
import { checkpoint, rollback } from './files.ts'
import { fsyncs } from './fsyncs.ts'
import { growth } from './growth.ts'
import { history, run, step } from './run.ts'
import { setup } from './setup.ts'
import { cli, load } from './start-up.ts'
import { flat, heap } from './stored-plans.ts'
import { concurrent, single } from './throughput.ts'

export const ROWS = {
  run,
  step,
  history,
  setup,
  checkpoint,
  rollback,
  single,
  concurrent,
  chat,
  growth,
  cli,
  import: load,
  flat,
  heap,
  fsyncs,
}

export type RowName = keyof typeof ROWS

export const ROW_NAMES = Object.keys(ROWS) as RowName[]

/** The count of fsyncs does not vary from run to run, so it is taken only when asked for. */
export const DEFAULT_ROWS = ROW_NAMES.filter((name) => name !== 'fsyncs')
