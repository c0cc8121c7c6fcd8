import { LIMITS } from '../../machines/model/limits.ts'
import type { Store } from '../store.ts'
import type { LogStore, Sink } from './log-store.ts'

const COLLECTION = 'log'
const PAGE_LENGTH = 256 * 1024
/** How long a line waits for others to share its write. */
const BATCH_MS = 250
const REMEMBERED_PLANS = 1024

/** Each plan's log is a row of documents, numbered from 0 without a gap, that never change once they are written. */
export class DocumentLogStore implements LogStore {
  readonly pollMs = BATCH_MS
  readonly #store: Store
  /** Where the logs that were written last end, which saves searching for it. */
  readonly #ends = new Map<string, number>()

  constructor(store: Store) {
    this.#store = store
  }

  open(planId: string): Sink {
    return new Batcher((page) => this.#append(planId, page))
  }

  reader(planId: string): () => AsyncIterable<string> {
    const read = (number: number): Promise<string | undefined> => this.#page(planId, number)
    let next = 0
    return async function* () {
      for (let page = await read(next); page !== undefined; page = await read(++next)) yield page
    }
  }

  /** From the end, so that what a crash leaves can still be found. */
  async remove(planId: string): Promise<void> {
    this.#ends.delete(planId)
    for (let number = (await this.#findEnd(planId, 0)) - 1; number >= 0; number--) {
      await this.#store.putDocument(COLLECTION, keyOf(planId, number), undefined)
    }
  }

  async replace(planId: string, lines: AsyncIterable<string>): Promise<void> {
    await this.remove(planId)
    let page = ''
    for await (const line of lines) {
      page += line
      if (page.length < PAGE_LENGTH) continue
      await this.#append(planId, page)
      page = ''
    }
    if (page !== '') await this.#append(planId, page)
  }

  async #append(planId: string, page: string): Promise<void> {
    let number = this.#ends.get(planId) ?? 0
    while (!(await this.#store.putDocument(COLLECTION, keyOf(planId, number), page, null))) {
      // A write that was reported as failed may have landed all the same.
      if ((await this.#page(planId, number)) === page) break
      number = await this.#findEnd(planId, number + 1)
      this.#ends.set(planId, number)
    }
    this.#ends.delete(planId)
    this.#ends.set(planId, number + 1)
    const [oldest = ''] = this.#ends.keys()
    if (this.#ends.size > REMEMBERED_PLANS) this.#ends.delete(oldest)
  }

  /** The first number with no page, found in strides that double. */
  async #findEnd(planId: string, from: number): Promise<number> {
    let end = from
    for (let stride = 1; ; ) {
      if ((await this.#page(planId, end + stride - 1)) !== undefined) [end, stride] = [end + stride, stride * 2]
      else if (stride > 1) stride = 1
      else return end
    }
  }

  async #page(planId: string, number: number): Promise<string | undefined> {
    return (await this.#store.getDocument(COLLECTION, keyOf(planId, number)))?.value as string | undefined
  }
}

function keyOf(planId: string, number: number): string {
  return `${planId} ${number}`
}

/** Gathers lines into pages. What the store does not take waits for the next batch; the limit bounds how much. */
class Batcher implements Sink {
  readonly limitBytes = LIMITS.sharedLogBytes
  readonly #append: (page: string) => Promise<void>
  readonly #pages: string[] = []
  #open = ''
  #timer: NodeJS.Timeout | undefined
  #flushed: Promise<string | undefined> = Promise.resolve(undefined)

  constructor(append: (page: string) => Promise<void>) {
    this.#append = append
  }

  write(line: string): void {
    this.#open += line
    if (this.#open.length >= PAGE_LENGTH) this.#turnPage()
    this.#timer ??= setTimeout(() => this.#flush(), BATCH_MS)
  }

  close(): undefined {
    this.#flush()
  }

  stored(): Promise<string | undefined> {
    return this.#flushed
  }

  #turnPage(): void {
    if (this.#open !== '') this.#pages.push(this.#open)
    this.#open = ''
  }

  #flush(): void {
    clearTimeout(this.#timer)
    this.#timer = undefined
    this.#turnPage()
    this.#flushed = this.#flushed.then(async () => {
      try {
        for (let [page] = this.#pages; page !== undefined; [page] = this.#pages) {
          await this.#append(page)
          this.#pages.shift()
        }
        return undefined
      } catch (error) {
        return (error as Error).message
      }
    })
  }
}
