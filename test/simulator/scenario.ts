import fc from 'fast-check'

type ValueOf<Arbitrary> = Arbitrary extends fc.Arbitrary<infer Value> ? Value : never

const record = <Shape>(shape: { [Key in keyof Shape]: fc.Arbitrary<Shape[Key]> }) =>
  fc.record(shape, { noNullPrototype: true })

/** The first is what a failing scenario shrinks towards. */
function weighted<const Weights extends Record<string, number>>(weights: Weights) {
  const names = Object.entries(weights).flatMap(([name, weight]) => Array<keyof Weights>(weight).fill(name))
  return fc.noBias(fc.constantFrom(...names))
}

/** Few, so that steps, forks and the user run into each other. */
export const SHARED_FILES = ['a.txt', 'b.txt', 'deep/c.txt']

/** A call with `files` writes, a `bare` one does not, and a `refused` one writes and throws, which the step survives. */
const CALLS = { files: 5, bare: 3, refused: 2, nap: 1 }
const WAITS = { sleep: 1, signal: 2, approval: 2 }

/** With `hasFate`, a call takes the next of the fates, as the end of a try does. */
const partOf = <const Kinds extends Record<string, number>>(kinds: Kinds) =>
  record({ kind: weighted(kinds), hasFate: fc.boolean() })

const shape = record({
  kind: weighted({ plain: 12, approval: 2, keepPartial: 2, parallel: 1, sequential: 1 }),
  file: fc.constantFrom(...SHARED_FILES),
  parts: fc.oneof(fc.constant([]), fc.array(partOf({ ...CALLS, ...WAITS }), { minLength: 1, maxLength: 3 })),
  hasUndo: fc.boolean(),
})

/** What becomes of one try of a step, or of a call. From `pause` on, a command arrives while it runs. */
const fate = weighted({
  succeed: 12,
  throw: 3,
  transient: 3,
  delete: 1,
  ask: 1,
  add: 1,
  pause: 1,
  pauseNow: 1,
  keep: 1,
  rollback: 2,
  replan: 1,
  prompt: 1,
  signal: 1,
  cancel: 1,
  close: 1,
})

const COMMON_POINTS = { 'commit.before': 4, 'commit.after': 4, 'store.': 5, 'gate.': 1, '.working': 1, 'step.': 1 }
const INNER_POINTS = { 'call.': 1, 'wait.': 1, 'undo.': 2 }
const GIT_POINTS = { 'checkpoint.': 6, 'restore.': 6, 'apply.': 12 }

function move(hasProject: boolean) {
  const fault = record({
    /** It strikes at a point whose name holds this, after letting `skip` of them pass. */
    at: hasProject
      ? weighted({ ...COMMON_POINTS, ...INNER_POINTS, ...GIT_POINTS })
      : weighted({ ...COMMON_POINTS, ...INNER_POINTS }),
    skip: fc.nat(8),
    isCrash: fc.boolean(),
  })
  return record({
    // `onward` is whatever a user who wants the plan applied would do next.
    name: weighted({
      onward: 16,
      strategize: 1,
      execute: 4,
      apply: 2,
      applyReviewed: 1,
      applyUncommitted: 1,
      retry: 1,
      retryFromStart: 1,
      retryFresh: 2,
      retryWithoutUndo: 1,
      resume: 1,
      resumeNow: 1,
      signal: 2,
      approve: 1,
      reject: 1,
      carryOn: 3,
      pause: 1,
      rollback: 5,
      rollbackToCall: hasProject ? 4 : 0,
      rollbackWithoutUndo: 1,
      replan: 1,
      revert: 2,
      append: 1,
      addSteps: 2,
      edit: 3,
      validate: 1,
      checkpoint: hasProject ? 2 : 0,
      prompt: 1,
      followUp: 2,
      fork: 2,
      sync: hasProject ? 4 : 1,
      cancel: 1,
      restart: 1,
      recover: 1,
      editSandbox: hasProject ? 4 : 0,
      editProject: hasProject ? 4 : 0,
    }),
    /** Choose among the plans, and among checkpoints, decisions or files. */
    plan: fc.nat(2),
    pick: fc.nat(30),
    fault: fc.option(fault, { freq: 2 }),
  })
}

export function scenarios(hasProject: boolean) {
  return record({
    hasProject: fc.constant(hasProject),
    shapes: fc.array(shape, { minLength: 1, maxLength: 4 }),
    /** Those of the first tries, whichever commands lead to them. The rest succeed. */
    fates: fc.array(fate, { maxLength: 10 }),
    /** Whether each of the first runs of an undo fails. */
    undoFailures: fc.array(fc.boolean(), { maxLength: 3 }),
    /** The one step of every child plan. */
    child: record({ parts: fc.array(partOf(CALLS), { maxLength: 1 }), hasUndo: fc.boolean() }),
    concurrency: fc.constantFrom(256, 1),
    moves: fc.array(move(hasProject), { minLength: 1, maxLength: 14, size: 'max' }),
  })
}

export type Scenario = ValueOf<ReturnType<typeof scenarios>>
export type Move = Scenario['moves'][number]
export type Part = Scenario['shapes'][number]['parts'][number]
export type Fate = Scenario['fates'][number]
export type Fault = NonNullable<Move['fault']>
