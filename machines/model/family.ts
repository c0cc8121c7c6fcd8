import { isFinal, type Plan } from './plan.ts'

/** How a child plan hangs on its parent. */
export interface ParentLink {
  planId: string
  /** The parent and all above it, the topmost first. */
  ancestors: string[]
  /** What the parent calls the child. */
  name: string
  /** The parent's step that spawned it, and the parent's epoch then. */
  stepIndex: number
  epoch: number
  drops?: number
  /** The parent's commit that it starts from. Null: whichever is the parent's last when it starts. */
  from: string | null
}

/** Whether the parent still wants this child's work: it has not ended, gone back, or got past the step. */
export function isWanted({ stepIndex, epoch, drops = 0 }: ParentLink, parent: Plan): boolean {
  return !isFinal(parent) && parent.epoch === epoch && (parent.drops ?? 0) === drops && parent.nextStep === stepIndex
}
