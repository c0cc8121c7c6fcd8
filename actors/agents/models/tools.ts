import { type Tool, type ToolSet, tool } from 'ai'
import { z } from 'zod'
import type { ToolName } from '../../../store/catalog/actor-types.ts'
import type { Context } from '../actor.ts'
import { clip } from '../briefing.ts'
import { Files, MAX_RESULT_LENGTH } from './files.ts'

const SHELL_TIMEOUT = '10m'

const path = z.string().describe('Relative to the current folder')

async function runShell(ctx: Context, command: string): Promise<string> {
  const { exitCode, signal, timedOut, stdout, stderr } = await ctx.exec(command, { timeout: SHELL_TIMEOUT })
  const ending = timedOut ? `Stopped after ${SHELL_TIMEOUT}` : `Exit code ${exitCode ?? signal}`
  return `${ending}\n${clip(stdout + stderr, MAX_RESULT_LENGTH)}`
}

function define<Input>(
  description: string,
  inputSchema: z.ZodType<Input>,
  run: (input: Input) => Promise<string>,
): Tool {
  return tool<unknown, string>({ description, inputSchema, execute: (input) => run(input as Input) })
}

/** The named tools, on the files in `ctx.cwd`. What one throws goes back to the model. */
export function sandboxTools(ctx: Context, names: readonly ToolName[]): ToolSet {
  const files = new Files(ctx.cwd)

  const all: Record<ToolName, Tool> = {
    list: define(
      'List the files in a folder and all below it, except ignored ones.',
      z.object({ path: path.default('.') }),
      (input) => files.list(input.path),
    ),
    search: define(
      'Find the lines that match a JavaScript regular expression, in a file or under a folder.',
      z.object({ pattern: z.string().min(1), path: path.default('.') }),
      (input) => files.search(input.pattern, input.path),
    ),
    read: define(
      'Read a text file. A long one comes in parts.',
      z.object({ path, from_line: z.int().min(1).default(1) }),
      (input) => files.read(input.path, input.from_line),
    ),
    write: define('Create a file, or replace all of one.', z.object({ path, content: z.string() }), (input) =>
      files.write(input.path, input.content),
    ),
    edit: define(
      'Replace a piece of a file. old_text must match exactly, and in one place only.',
      z.object({ path, old_text: z.string().min(1), new_text: z.string() }),
      (input) => files.edit(input.path, input.old_text, input.new_text),
    ),
    delete: define('Delete a file, or a folder with all that is in it.', z.object({ path }), (input) =>
      files.delete(input.path),
    ),
    rename: define(
      'Move or rename a file or a folder. Nothing may be at the new path yet.',
      z.object({ from: path, to: path }),
      (input) => files.rename(input.from, input.to),
    ),
    shell: define('Run a command with sh in the current folder.', z.object({ command: z.string() }), (input) =>
      runShell(ctx, input.command),
    ),
  }
  return Object.fromEntries(names.map((name) => [name, all[name]]))
}
