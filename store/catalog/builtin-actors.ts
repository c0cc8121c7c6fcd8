import {
  PROVIDERS,
  type RegisteredAcp,
  type RegisteredActor,
  type RegisteredAgent,
  type RegisteredCommand,
} from './actor-types.ts'

export const IDLE_TIMEOUT_MS = 600_000

function agent(
  output: RegisteredCommand['output'],
  promptVia: RegisteredCommand['promptVia'],
  ...lines: string[]
): RegisteredCommand {
  const argv = lines.join(' ').split(' ')
  return { name: `builtin/${output}`, type: 'command', argv, promptVia, output, idleTimeoutMs: IDLE_TIMEOUT_MS }
}

function acp(name: string, ...argv: string[]): RegisteredAcp {
  return { name: `acp/${name}`, type: 'acp', argv, idleTimeoutMs: IDLE_TIMEOUT_MS }
}

/** Each may edit files without asking, and `commands` adds the flags for what else it may do. */
export function builtinAgents(): RegisteredAgent[] {
  return [
    agent(
      'claude-code',
      'stdin',
      'claude --print --output-format stream-json --verbose --include-partial-messages',
      '--permission-mode acceptEdits',
    ),
    agent('codex', 'stdin', 'codex exec --json --sandbox workspace-write --skip-git-repo-check -'),
    // Every sandbox is a new folder, and Gemini edits nothing in one that it has not been told to trust.
    agent('gemini', 'stdin', 'gemini --output-format stream-json --approval-mode auto_edit --skip-trust'),
    agent(
      'aider',
      'argument',
      'aider --yes-always --no-auto-commits --no-dirty-commits --no-gitignore --no-suggest-shell-commands',
      '--no-detect-urls --no-check-update --no-show-release-notes --no-pretty --no-stream',
      '--chat-history-file /dev/null --input-history-file /dev/null --message',
    ),
    acp('claude', 'claude-agent-acp'),
    acp('codex', 'codex-acp'),
    acp('gemini', 'gemini', '--acp', '--skip-trust'),
    acp('opencode', 'opencode', 'acp'),
  ]
}

export function isModelName(name: string): boolean {
  return PROVIDERS.some((provider) => name.startsWith(`${provider}/`))
}

/** The actor that a name stands for when none is registered under it. */
export function builtinActor(name: string): RegisteredActor | undefined {
  return isModelName(name) ? { name, type: 'llm', model: name } : builtinAgents().find((each) => each.name === name)
}
