import type { CliCommand } from '../command.ts'
import { flag, yes } from '../flags.ts'
import { verbatim } from '../render/approval.ts'
import { done } from '../render/text.ts'

export const init: CliCommand = {
  usage: 'init',
  summary: 'propose a .planchart.yaml, with the setup and checks that the project seems to have',
  flags: [flag('-p, --project <dir>', "the project's folder").default('.', 'the current one'), yes],
  examples: ['init', 'init --yes'],
  isQuick: true,
  async run(session, { project, yes }: { project: string; yes?: true }) {
    const runtime = await session.runtime()
    const { file, found, text } = await runtime.projects.init(project, { dryRun: true })
    const opening =
      found.length > 0 ? `Found ${found.join(', ')}:` : 'Found no npm, pnpm, yarn, uv, cargo or go project:'
    if (session.isForPeople) session.stderr.print([opening, ...verbatim(text)])
    if (!yes) await session.confirm(`Write ${file}?`, async () => [])
    const data = await runtime.projects.init(project)
    return { data, show: () => done(`Wrote ${file}`, runtime.commandLine('wrap')) }
  },
}
