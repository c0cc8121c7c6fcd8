/** A stream of what `produce` sends, which ends as `produce` does. That runs to its end even if nobody reads on. */
export function liveStream<Item>(produce: (send: (item: Item) => void) => Promise<void>): ReadableStream<Item> {
  let isCancelled = false
  return new ReadableStream<Item>({
    start(controller) {
      produce((item) => isCancelled || controller.enqueue(item)).then(
        () => isCancelled || controller.close(),
        (error: unknown) => controller.error(error),
      )
    },
    cancel() {
      isCancelled = true
    },
  })
}
