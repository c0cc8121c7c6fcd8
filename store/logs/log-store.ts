/** Takes the lines of one try. It never throws. */
export interface Sink {
  /** How much of a try's output it may be given. */
  readonly limitBytes: number
  write(line: string): void
  /** Gives the reason, if lines have been lost. */
  close(): string | undefined
  /** For a sink that stores in the background: waits for that, and gives the reason if it failed. */
  stored?(): Promise<string | undefined>
}

/** Where the NDJSON text of plans' logs is kept. */
export interface LogStore {
  /** How often a follower looks for more. */
  readonly pollMs: number
  open(planId: string): Sink
  /** Each call of the function that it gives yields the text that has come since the last. */
  reader(planId: string): () => AsyncIterable<string>
  remove(planId: string): Promise<void>
  replace(planId: string, lines: AsyncIterable<string>): Promise<void>
}
