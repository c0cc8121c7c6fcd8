import { chmodSync, mkdirSync, symlinkSync } from 'node:fs'
import { join } from 'node:path'
import { vi } from 'vitest'
import { findProgram } from '../../actors/processes/index.ts'
import type { PlanHandle } from '../../index.ts'
import { World } from '../support/world.ts'

/** Leaves only the usual tools on the PATH, so that no real agent can be found. */
export function barePath(world: World) {
  const bin = join(world.root, 'bin')
  mkdirSync(bin)
  for (const name of ['git', 'sh', 'cat', 'mkdir', 'grep', 'sleep']) {
    symlinkSync(String(findProgram(name, process.env)), join(bin, name))
  }
  vi.stubEnv('PATH', bin)
}

/** A program on that PATH. It notes its arguments, and keeps its stdin in `prompt`. */
export function fake(world: World, name: string, script: string) {
  const text = `#!/bin/sh\nprintf '%s\\n' "$*" >> "$NOTES"\ncat > "$HOME/prompt"\n${script}\n`
  chmodSync(world.write(`bin/${name}`, text, world.root), 0o755)
}

export const prints = (...values: unknown[]) =>
  `cat <<'END'\n${values.map((value) => (typeof value === 'string' ? value : JSON.stringify(value))).join('\n')}\nEND`

export async function logOf(plan: PlanHandle) {
  const { logs } = await plan.logs()
  return logs.map(({ text }) => text).join('')
}

/** A model for each protocol of the loopback server. */
export const ACTORS = {
  anthropic: { model: 'anthropic/claude-sonnet-5-5' },
  openai: { model: 'openai/m' },
  responses: { model: 'openai/gpt-5.5', api: 'responses' },
}

/** A plan with no project, whose one step is for this model. */
export async function modelPlan(actor: object, action = {}) {
  const world = new World({ git: false })
  const runtime = world.open()
  await runtime.actors.add({ name: 'coder', type: 'llm', ...actor })
  const job = { executionActor: 'coder', steps: [{ name: 'only' }], retry: { initialDelay: 1 }, ...action }
  return { world, runtime, plan: await world.plan(runtime, job, { projects: [] }) }
}
