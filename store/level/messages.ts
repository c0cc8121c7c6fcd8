import type { ErrorCode } from '../../machines/model/errors.ts'
import type { Operation } from './operations.ts'

export type Request = [id: number, name: Operation | 'close', args: unknown[]]
export type Reply = [id: number, result: unknown, failure?: { code: ErrorCode; message: string }]

/** Enough to spread the cost of a message, and few enough that both threads have work at once. */
const ITEMS_PER_MESSAGE = 64

/** Sends what is ready at the same moment as one message, so that it also arrives in time for the same batch. */
export function bundling<Item>(send: (items: Item[]) => void): (item: Item) => void {
  const items: Item[] = []
  const flush = (): void => {
    if (items.length > 0) send(items.splice(0))
  }
  return (item) => {
    items.push(item)
    if (items.length === 1) process.nextTick(flush)
    else if (items.length === ITEMS_PER_MESSAGE) flush()
  }
}
