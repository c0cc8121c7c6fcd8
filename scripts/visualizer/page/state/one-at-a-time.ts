/** Calls that come while it runs share the one run that follows, so each caller sees a read that began after it asked. */
export function oneAtATime(read: () => Promise<void>): () => Promise<void> {
  let running = Promise.resolve()
  let waiting: Promise<void> | undefined
  return () =>
    (waiting ??= running.then(() => {
      waiting = undefined
      return (running = read())
    }))
}
