import type { Diff, DiffOptions } from '../../../index.ts'
import type { CliCommand } from '../command.ts'
import { flag } from '../flags.ts'
import { patchLines } from '../render/changes.ts'
import { beyondPatch, statLines } from '../render/diff.ts'
import { bold, indent, plainly, type Text } from '../render/text.ts'
import { brief } from '../render/words.ts'

/** For a terminal. */
export function diffLines({ files, patch }: Diff): Text[] {
  const others = beyondPatch(files)
  if (patch === '' && others.length === 0) return ['No files differ.']
  return [
    ...(patch === '' ? [] : patchLines(patch)),
    ...(others.length === 0 ? [] : [bold('Folders and permission bits:'), ...indent(others)]),
  ]
}

export const diff: CliCommand = {
  usage: 'diff <id> [paths...]',
  summary: "show the plan's changes as a patch",
  flags: [
    flag('--stat', 'only list the files, with the lines that each gains and loses'),
    flag('--from <checkpoint>', 'start here (default: the project as the plan last saw it)'),
    flag('--to <checkpoint>', 'end here (default: the sandbox, with any edits made by hand)'),
  ],
  examples: ['plan diff 7QX4', 'plan diff 7QX4 --stat -- src README.md', 'plan diff 7QX4 --from M2KD --to P9TA'],
  isQuick: true,
  async run(session, { id, stat, ...options }: DiffOptions & { id: string; stat?: true }) {
    const { isTerminal } = session.stdout
    const form = { patch: !stat, renames: isTerminal && session.isForPeople, cwd: process.cwd() }
    const data = await (await session.plan(id)).diff({ ...options, ...form })
    const show = (): Text[] => {
      if (stat) return statLines(data.files)
      if (isTerminal) return diffLines(data)
      // In a file or a pipe it is for `git apply`, which needs every byte.
      session.stdout.write(data.patch)
      const others = beyondPatch(data.files).map(plainly)
      if (others.length > 0) session.warn(`A patch cannot hold these changes: ${brief(others.join(', '), 400)}`)
      return []
    }
    return { data, show }
  },
}
