/** Where this layer calls the fault hook, in the order in which each operation reaches them. */
export const GIT_FAULT_POINTS = [
  'checkpoint.staged',
  'checkpoint.committed',
  'restore.started',
  'restore.wrote-files',
  'apply.locked',
  'apply.backed-up',
  'apply.copied-objects',
  'apply.drafted-file',
  'apply.wrote-file',
  'apply.wrote-files',
  'apply.moved-branch',
  'apply.wrote-index',
] as const

export type GitFaultPoint = (typeof GIT_FAULT_POINTS)[number]
