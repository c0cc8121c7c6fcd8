/**
 * Called at each named point where a failure or a crash would be most awkward, such as `apply.moved-branch`.
 * Tests throw from it, wait in it or die in it. In production it does nothing.
 */
export type FaultHook = (point: string) => void | Promise<void>
