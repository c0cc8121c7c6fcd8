/** Why a call was refused. Each code is described in docs/errors.md. */
export type ErrorCode =
  | 'INVALID_INPUT'
  | 'NOT_FOUND'
  | 'ALREADY_EXISTS'
  | 'ILLEGAL_STATE'
  | 'PLAN_OWNED'
  | 'LIMIT_EXCEEDED'
  | 'STORE_BUSY'
  | 'STORE_DAMAGED'
  | 'STORE_TOO_NEW'
  | 'IO_ERROR'
  | 'CLOSED'

/** A refused call. Work that fails is not one of these: it resolves with an errored plan. */
export class PlanchartError extends Error {
  override readonly name = 'PlanchartError'
  readonly code: ErrorCode

  constructor(code: ErrorCode, message: string, options?: ErrorOptions) {
    super(message, options)
    this.code = code
  }
}

/** Why work failed. The category decides the advice, and whether the failure is retried automatically. */
export type ErrorCategory =
  | 'transient'
  | 'authentication'
  | 'provider'
  | 'execution'
  | 'validation'
  | 'invariant'
  | 'preflight'
  | 'resource'
  | 'merge_conflict'
  | 'budget'
  | 'interrupted'
  | 'undo'

/** The command that leads on from a failure, where that is not the one that its category suggests. */
export type Remedy =
  | { move: 'retry'; reload?: true; fresh?: true; undo?: false }
  | { move: 'sync' | 'replan' }
  | { move: 'rollback'; checkpointId: string }
  /** Apply in another way: to a new branch, or with null to the checkout. All else stays, but for `without`. */
  | { move: 'apply'; branch: string | null; without?: 'paths' | 'commitPerStep' }

export interface WorkErrorOptions extends ErrorOptions {
  /** What to do about it, where the category's own advice is too general. */
  hint?: string
  /** The command that the hint is about. Default: a retry. */
  remedy?: Remedy
  /** The tail of a command's output, stored in place of a stack trace. */
  output?: string
  /** The descendant plan that the failure began in. */
  childId?: string
}

/** A failure whose category is known where it is thrown. */
export class WorkError extends Error {
  override readonly name: string = 'WorkError'
  readonly category: ErrorCategory
  readonly hint: string | undefined
  readonly remedy: Remedy | undefined
  readonly output: string | undefined
  readonly childId: string | undefined

  constructor(category: ErrorCategory, message: string, options: WorkErrorOptions = {}) {
    super(message, options)
    this.category = category
    this.hint = options.hint
    this.remedy = options.remedy
    this.output = options.output
    this.childId = options.childId
  }
}
