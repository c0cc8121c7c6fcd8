import { posix } from 'node:path'
import { z } from 'zod'
import type { ScriptOptions } from '../../machines/model/action.ts'
import { label, report } from './fields.ts'

export const shell = z.enum(['sh', 'bash'])

const folder = label.refine(
  (path) => !/^(\/|\.\.(\/|$))/.test(posix.normalize(path)),
  "must be a folder within the project, relative to the project's own",
)

const variables = z.record(z.string(), z.string()).superRefine((env, context) => {
  for (const [name, value] of Object.entries(env)) {
    if (!/^[^=\0]+$/.test(name)) report(context, { path: [name], message: 'is no name for a variable' })
    if (value.includes('\0')) report(context, { path: [name], message: 'must not hold a NUL byte' })
  }
})

/** The keys that go with a `run`. */
export const scriptOptions = { shell: shell.optional(), cwd: folder.optional(), env: variables.optional() }

export function checkScript(script: ScriptOptions & { run?: string; undo?: string }, context: z.RefinementCtx): void {
  const { run } = script
  for (const key of ['shell', 'cwd', 'env'] as const) {
    if ((run ?? script.undo) === undefined && script[key] !== undefined)
      report(context, { path: [key], message: 'needs "run"' })
  }
  if (!run?.startsWith('#!')) return
  if (script.shell) report(context, { path: ['shell'], message: 'cannot go with a "run" that starts with #!' })
  if (!/^#![ \t]*\S/.test(run)) report(context, { path: ['run'], message: 'names no interpreter after #!' })
}
