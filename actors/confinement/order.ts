import type { Policy } from './policy.ts'

/** What the launcher is to do. It gets this as JSON, in the variable `ORDER`. */
export interface Order {
  policy: Policy
  /** For bash. */
  script: string
  /** A `NAME=value` that the command's processes have, and those of the sandbox runtime have not. */
  marker: string
}

export const ORDER = 'PLANCHART_CONFINE'

/** Starts the line that the launcher prints for each host that it refuses. */
export const REFUSED = 'planchart: confinement refused a connection to '
