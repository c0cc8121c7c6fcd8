export interface EngineOptions {
  /** An empty folder on a disk. */
  folder: string
  /** The whole work of one step. What it gives is that step's output, which must be stored. */
  step: (index: number) => string | undefined
  /** Which of the engine's ways of storing to use, if it has several. */
  variant?: string
  postgresUrl?: string
}

/** Something that runs steps durably. The drivers in `../peers` have this shape too. */
export interface Engine {
  /** Defines a workflow. What it gives creates one run of that, and resolves once the run has succeeded. */
  define(steps: number): Promise<() => Promise<void>>
  close(): Promise<void>
}
