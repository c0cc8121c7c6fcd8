import assert from 'node:assert/strict'
import { mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs'
import type { Ground } from './ground.ts'

/** Each run of a step under a new key makes one thing outside the sandbox. */
export const MAKE = 'touch "$NOTES.made/$PLAN_STEP-$PLAN_IDEMPOTENCY_KEY"'

/** It takes a while, so that a kill can land in it. */
export const UNDO = 'echo $PLAN_STEP >> "$NOTES.undos"; sleep 0.1; rm -f "$NOTES.made/$PLAN_STEP-$PLAN_IDEMPOTENCY_KEY"'

export const aimAtUndo = ({ notes }: Ground) => ({ file: `${notes}.undos`, spanMs: 150 })

export function clearOutside({ notes }: Ground) {
  rmSync(`${notes}.made`, { recursive: true, force: true })
  mkdirSync(`${notes}.made`)
  writeFileSync(`${notes}.undos`, '')
}

/** The step of each thing that has been made and not undone. */
export function standing({ notes }: Ground) {
  const names = readdirSync(`${notes}.made`)
  return names.map((name) => Number.parseInt(name, 10)).sort((a, b) => a - b)
}

/** Gives the steps whose undos have begun since the last look. */
export function takeUndos({ notes }: Ground) {
  const begun = readFileSync(`${notes}.undos`, 'utf8').split('\n').filter(Boolean).map(Number)
  writeFileSync(`${notes}.undos`, '')
  const newestFirst = [...new Set(begun)].sort((a, b) => b - a)
  assert.deepEqual(begun, newestFirst, 'one command must run each undo once, the newest first')
  return begun
}
