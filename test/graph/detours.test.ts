import { test } from 'vitest'
import type { Path } from './graph.ts'
import { replay } from './replay.ts'
import { VARIANTS } from './samples.ts'

const GATE: Path = ['ADMIT', 'CHECKED']
const FIRST_STEP: Path = ['execute', ...GATE, 'STRATEGIZED', 'CHECKED', 'PREPARED']
const DONE: Path = [...FIRST_STEP, 'STEP_DONE', 'STEP_DONE']
const LAST_STEP: Path = [...GATE, 'PREPARED', 'STEP_DONE', 'EXECUTED']
const APPLY: Path = ['apply', ...GATE, 'LOCKED', 'MERGED', 'PASSED', 'APPLIED']

// The graph stops at the bounds of `isExplored`, and takes the shortest way anywhere. The model does neither.
test.for<[string, Path]>([
  [
    'a rollback takes a follow-up away, with its files',
    [
      ...DONE,
      'EXECUTED',
      'prompt --run',
      ...LAST_STEP,
      'rollback to a step',
      'RESTORED',
      'execute',
      ...LAST_STEP,
      ...APPLY,
    ],
  ],
  [
    'a plan that has followed its key syncs with the clone, and applies to it',
    [...DONE, 'EXECUTED', 'use --key from a clone', 'sync', ...APPLY],
  ],
])('%s', ([, path]) => replay(VARIANTS.git, path))

test.for<[string, Path]>([
  [
    'a rollback takes the fixes away',
    [...DONE, 'FIX', 'PREPARED', 'STEP_DONE', 'FIX', 'PREPARED', 'rollback', 'execute', ...GATE, 'PREPARED'],
  ],
  ['a reload keeps the added steps', [...DONE, 'EXECUTED', 'extend', 'extend', 'retry --reload', ...GATE, 'PREPARED']],
  [
    'a spent budget shuts the gate, even after a rollback, until it is raised',
    [...FIRST_STEP, 'STEP_DONE over budget', 'rollback to a step', 'execute', ...GATE, 'retry --reload', ...LAST_STEP],
  ],
  [
    'a revert plans only the rest again, also when the action is reloaded first',
    [...DONE, 'correct --mode revert', 'retry --reload', ...GATE, 'STRATEGIZED', 'execute', ...LAST_STEP],
  ],
  [
    'a correction is planned with a fresh allowance of retries',
    [
      ...FIRST_STEP,
      'FAILED for now',
      'correct --mode append',
      'strategize',
      ...GATE,
      'FAILED for now',
      'WAKE',
      'STRATEGIZED',
    ],
  ],
  [
    'a step goes on after its call has been repeated',
    [...FIRST_STEP, 'FAILED in one call', 'WAKE', 'STEP_DONE', 'FAILED in one call', 'WAKE', 'FAILED in one call'],
  ],
  ['an answer reaches the next step', [...FIRST_STEP, 'STEP_DONE with a question', 'prompt --run', ...LAST_STEP]],
])('%s', ([, path]) => replay({ ...VARIANTS.bare, fixAttempts: 2 }, path))

const VALIDATING_A_MERGE: Path = [
  ...FIRST_STEP,
  'STEP_DONE',
  'PREPARED',
  'STEP_DONE',
  'apply',
  ...GATE,
  'LOCKED',
  'MERGED',
  'PASSED',
  'WITHDRAW',
  'MERGED',
  'FAILED in one call',
  'WAKE',
]

test.for<Path>([['pause'], ['INTERRUPT'], ['FAILED to validate'], ['rollback', 'RESTORED'], ['PASSED', 'APPLIED']])(
  'a merge that is being validated leaves the sandbox on %s',
  (path) => replay(VARIANTS['late-validated'], [...VALIDATING_A_MERGE, ...path]),
)

test('a commit that fails leaves the project as it was, and can be tried again', () =>
  replay(VARIANTS.git, [
    ...DONE,
    'EXECUTED',
    'apply',
    ...GATE,
    'LOCKED',
    'MERGED',
    'PASSED',
    'FAILED for now',
    'WAKE',
    'LOCKED',
    'MERGED',
    'PASSED',
    'FAILED',
    'retry',
    ...APPLY.slice(1),
  ]))

test('a step that asks for approval is held, and only a resume lets it start', () =>
  replay({ ...VARIANTS.bare, gatedStep: 1 }, [...FIRST_STEP, 'STEP_DONE', 'prompt --run', 'resume', ...LAST_STEP]))
