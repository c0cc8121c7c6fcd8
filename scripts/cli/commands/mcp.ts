import type { CliCommand } from '../command.ts'
import { flag } from '../flags.ts'
import { dim } from '../render/text.ts'

export const mcp: CliCommand = {
  usage: 'mcp',
  summary: 'give an agent sandboxes and checkpoints, as an MCP server on stdio',
  flags: [flag('--allow-apply', 'let the agent apply a plan to your project')],
  examples: ['mcp', 'mcp --allow-apply'],
  ownsStdout: true,
  async run(session, { allowApply }: { allowApply?: true }) {
    const { serveMcp } = await import('../../mcp/index.ts')
    const { stdin, stdout } = session.pipes
    if (stdin.isTTY) session.stderr.print([dim('This is for an MCP client to start. Ctrl-C ends it.')])
    await serveMcp(await session.runtime(), { allowApply, stdin, stdout, signal: session.interruption.signal })
    return { data: {}, show: () => [] }
  },
}
