import type { ToolAnnotations } from '@modelcontextprotocol/server'
import { z } from 'zod'
import type { PlanHandle } from '../../index.ts'
import type { Desk } from './desk.ts'
import type { Patience } from './jobs.ts'

/** One call of a tool. */
export interface Call {
  desk: Desk
  patience: Patience
}

export interface Tool {
  name: string
  description: string
  annotations: ToolAnnotations
  input: z.ZodObject
  /** Gives its result in the library's camelCase. */
  run(input: never, call: Call): Promise<object>
}

type Input<Shape extends z.ZodRawShape> = z.output<z.ZodObject<Shape>>

interface Declared<Shape extends z.ZodRawShape> extends Pick<Tool, 'name' | 'description' | 'annotations'> {
  input: Shape
}

export const READS: ToolAnnotations = { readOnlyHint: true, openWorldHint: false }
/** It changes only the plan, and every checkpoint stays. */
export const KEEPS: ToolAnnotations = { destructiveHint: false, openWorldHint: false }
/** It runs the plan's commands, which may do anything. */
export const RUNS: ToolAnnotations = { destructiveHint: true, openWorldHint: true }

/** The default is below the minute after which many clients give a request up. */
export const DEFAULT_WAIT_SECONDS = 30

export const patient = {
  wait_seconds: z
    .number()
    .min(0)
    .max(600)
    .optional()
    .describe(`How long to wait for the work, which goes on afterwards. Default: ${DEFAULT_WAIT_SECONDS}`),
}

export const text = z.string().min(1)

/** An unknown key is refused, since a misspelt `dry_run` must not be passed over. */
export function tool<Shape extends z.ZodRawShape>(
  declared: Declared<Shape>,
  run: (input: Input<Shape>, call: Call) => Promise<object>,
): Tool {
  return { ...declared, input: z.strictObject(declared.input), run }
}

/** A tool that acts on one plan. */
export function planTool<Shape extends z.ZodRawShape>(
  declared: Declared<Shape>,
  run: (plan: PlanHandle, input: Input<Shape>, call: Call) => Promise<object>,
): Tool {
  return {
    ...declared,
    input: z.strictObject({ plan_id: text, ...declared.input }),
    run: async (input: Input<Shape> & { plan_id: string }, call) =>
      run(await call.desk.runtime.plans.get(input.plan_id), input, call),
  }
}
