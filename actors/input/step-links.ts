import type { z } from 'zod'
import type { Step } from '../../machines/model/action.ts'
import { sourceVariable } from './argument-value.ts'
import { report } from './fields.ts'
import { describe, type Path } from './problems.ts'

export function distinctVariables(names: string[], context: z.RefinementCtx): void {
  const variables = names.map(sourceVariable)
  for (const [index, variable] of variables.entries()) {
    if (variables.indexOf(variable) < index) report(context, { path: [index], message: `would be ${variable} too` })
  }
}

/** A step that waits does nothing else, and a key that it would ignore is refused. */
export function checkWait(step: Step, context: z.RefinementCtx): void {
  const { run, undo, from, sleepMs, waitFor } = step
  if (from && (run ?? undo) === undefined) {
    report(context, { path: ['from'], message: 'needs "run" or "undo". An actor reads outputs with ctx.outputOf' })
  }
  if ((sleepMs ?? waitFor) === undefined) return
  const others = {
    run,
    actor: step.actor,
    children: step.children,
    sleep: waitFor && sleepMs,
    timeout: Object(step).timeout,
  }
  for (const [key, value] of Object.entries(others)) {
    if (value !== undefined)
      report(context, { path: [key], message: `cannot go with "${waitFor ? 'wait_for' : 'sleep'}"` })
  }
}

export function checkSources(steps: Step[], context: z.RefinementCtx, path: Path, earlier: Set<string>): void {
  for (const [index, { name, from = [] }] of steps.entries()) {
    for (const [at, source] of from.entries()) {
      if (earlier.has(source)) continue
      report(context, {
        path: [...path, index, 'from', at],
        message: `must be an earlier step, and ${describe(source)} is not`,
      })
    }
    earlier.add(name)
  }
}
