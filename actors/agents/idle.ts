/** Calls `onIdle` once `touch` has not been called for that long. With no timeout it never does. */
export function idleTimer(
  timeoutMs: number | undefined,
  onIdle: (timeoutMs: number) => void,
): { touch(): void; stop(): void } {
  let timer = timeoutMs === undefined ? undefined : setTimeout(onIdle, timeoutMs, timeoutMs)
  return {
    touch: () => timer?.refresh(),
    stop() {
      clearTimeout(timer)
      timer = undefined
    },
  }
}
