import { PlanchartError } from '../../machines/model/errors.ts'
import { isFinal } from '../../machines/model/plan.ts'
import type { JournalEvent } from '../../machines/model/records.ts'
import type { Journal } from '../../store/journal.ts'
import { notKnown } from '../input/names.ts'
import type { Chunk, Feed, Notice } from './feed.ts'

/** The reader fell so far behind that live chunks were let go. Journal events never are. */
export interface Gap {
  type: 'chunks.dropped'
  count: number
}

export type WatchEvent = JournalEvent | Chunk | Gap

export interface WatchOptions {
  /** Start after the event with this sequence number. Default: 0, the beginning. */
  after?: number
  /** Ends the watch. */
  signal?: AbortSignal
  /** Also give `try.started` when this runtime begins work that is no step, such as `setup`. Default: false. */
  tries?: boolean
}

interface Queued {
  event: WatchEvent
  /** The sequence number that it follows. */
  after: number
  bytes: number
}

const MAX_QUEUED_BYTES = 8 * 1024 * 1024
const PAGE = 128
/** A watch is something that the host waits for, so unlike a subscription it keeps the process alive. */
const KEEP_ALIVE_MS = 60_000

/** What has happened in this process and has not been read yet. It never holds more than its limit. */
class Inbox {
  queue: Queued[] = []
  dropped = 0
  /** The journal may hold events that are not in the queue. */
  isBehind = true
  isEnded = false
  #bytes = 0
  #wake: (() => void) | undefined

  take(notice: Notice): void {
    if (notice.kind === 'commit') for (const event of notice.events) this.#push(event, event.sequence - 1)
    if (notice.kind === 'chunk') this.#push(notice.chunk, notice.after)
    if (notice.kind === 'stale') this.isBehind = true
    if (notice.kind === 'closed') this.isEnded = true
    this.#wake?.()
  }

  shift(): Queued | undefined {
    const first = this.queue.shift()
    this.#bytes -= first?.bytes ?? 0
    return first
  }

  async wait(): Promise<void> {
    const keepAlive = setInterval(() => {}, KEEP_ALIVE_MS)
    await new Promise<void>((resolve) => {
      this.#wake = resolve
    })
    clearInterval(keepAlive)
  }

  #push(event: WatchEvent, after: number): void {
    const text = JSON.stringify(event)
    const bytes = text.length + 256
    if (this.#bytes + bytes > MAX_QUEUED_BYTES) {
      this.dropped += this.queue.filter((queued) => !('sequence' in queued.event)).length
      this.queue = []
      this.#bytes = 0
      this.isBehind = true
    }
    this.queue.push({ event: JSON.parse(text), after, bytes })
    this.#bytes += bytes
  }
}

function endsPlan(event: JournalEvent): boolean {
  return event.type === 'plan.state_changed' && /\/(applied|cancelled)$/.test(event.to)
}

/** A plan's journal from any point on, with live chunks in their places. It ends with the plan, or when told to. */
export async function* watch(
  { journal, feed }: { journal: Journal; feed: Feed },
  planId: string,
  options: WatchOptions,
): AsyncGenerator<WatchEvent, void> {
  // Checked by hand: a watch must be following by the time that its first `next()` returns.
  const { after = 0, signal, tries = false, ...rest } = options
  const [stray] = Object.keys(rest)
  if (stray)
    throw new PlanchartError(
      'INVALID_INPUT',
      `options.${stray} ${notKnown('key', stray, ['after', 'signal', 'tries'])}`,
    )
  if (!Number.isInteger(after) || after < 0) {
    throw new PlanchartError('INVALID_INPUT', 'options.after must be a sequence number, or 0')
  }
  const inbox = new Inbox()
  const end = (): void => inbox.take({ kind: 'closed' })
  const unfollow = feed.follow(planId, (notice) => {
    if (tries || notice.kind !== 'chunk' || notice.chunk.type !== 'try.started') inbox.take(notice)
  })
  signal?.addEventListener('abort', end)
  try {
    let last = after
    let stored: JournalEvent[] = []
    let isOver = isFinal((await journal.read(planId)).body)
    while (!signal?.aborted) {
      const [first] = inbox.queue
      let event: WatchEvent | undefined
      if (inbox.dropped > 0) {
        event = { type: 'chunks.dropped', count: inbox.dropped }
        inbox.dropped = 0
      } else if (first && first.after <= last) event = inbox.shift()?.event
      else if (stored.length > 0) event = stored.shift()
      else if (inbox.isEnded) return
      else if (first || inbox.isBehind) {
        inbox.isBehind = false
        stored = await journal.nextPage(planId, last, PAGE)
        inbox.isBehind ||= stored.length > 0
      } else if (isOver) return
      else await inbox.wait()

      if (event && 'sequence' in event) {
        if (event.sequence <= last) continue
        last = event.sequence
        isOver ||= endsPlan(event)
      }
      if (event) yield event
    }
  } finally {
    signal?.removeEventListener('abort', end)
    unfollow()
  }
}
