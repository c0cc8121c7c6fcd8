/** Word that a plan may need a worker. The journal says whether it does, so a ticket may be lost or come twice. */
export interface Ticket {
  planId: string
  /** Tickets for the same revision of a plan count as one. */
  revision: number
  /** Lower goes first, from 0. Among equals, the order is that of arrival. */
  priority: number
}

export interface Consumer {
  concurrency: number
  /** The ticket holds one of the consumer's slots until this settles. */
  take(this: void, ticket: Ticket): Promise<void>
  onError(this: void, error: Error): void
}

/** How plans reach the workers of a cluster. */
export interface Queue {
  /** Rejects if the queue cannot be used. */
  open(): Promise<void>
  add(tickets: Ticket[]): Promise<void>
  /** Gives the function that takes no more tickets, and waits for those in hand. */
  consume(consumer: Consumer): Promise<() => Promise<void>>
}
