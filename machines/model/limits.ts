const MIB = 1024 * 1024

/** Past one of these, the answer is a quick refusal that names it. */
export const LIMITS = {
  actionFileBytes: MIB,
  nestingDepth: 64,
  yamlAliases: 100,
  stepsPerPlan: 100_000,
  stepOutputBytes: MIB,
  /** Only its digest is kept. */
  callInputBytes: 64 * MIB,
  approvalDetailsBytes: 64 * 1024,
  signalBytes: 256 * 1024,
  /** Those of one plan that no wait has taken yet. */
  pendingSignals: 1000,
  /** A wait that is over this soon keeps its try alive. */
  inPlaceWaitMs: 60_000,
  waitMs: 366 * 24 * 3_600_000,
  hostDetailsBytes: 64 * 1024,
  newFileBytes: 100 * MIB,
  /** A plan that has been at work through this many deaths of its host, with no progress between, may be the cause. */
  crashes: 3,
  /** A worker runs many plans, so only this many deaths make a detached plan a suspect, whose crashes then count. */
  crashesInCompany: 2,
  /** How often the project may change under an apply before we give up on it holding still. */
  applyRounds: 5,
  childDepth: 5,
  childrenPerStep: 10_000,
  logBytes: 64 * MIB,
  sharedLogBytes: 8 * MIB,
} as const
