import { PROVIDERS, type RegisteredActor, type RegisteredCommand } from './actor-types.ts'

function agent(
  output: RegisteredCommand['output'],
  promptVia: RegisteredCommand['promptVia'],
  ...lines: string[]
): RegisteredCommand {
  return { name: `builtin/${output}`, type: 'command', argv: lines.join(' ').split(' '), promptVia, output }
}

/** Each may edit files without asking, and is given no more leave than that. */
export function builtinAgents(): RegisteredCommand[] {
  return [
    agent('claude-code', 'stdin', 'claude --print --output-format json --permission-mode acceptEdits'),
    agent('codex', 'stdin', 'codex exec --json --sandbox workspace-write --skip-git-repo-check -'),
    // Every sandbox is a new folder, and Gemini edits nothing in one that it has not been told to trust.
    agent('gemini', 'stdin', 'gemini --output-format json --approval-mode auto_edit --skip-trust'),
    agent(
      'aider',
      'argument',
      'aider --yes-always --no-auto-commits --no-dirty-commits --no-gitignore --no-suggest-shell-commands',
      '--no-detect-urls --no-check-update --no-show-release-notes --no-pretty --no-stream',
      '--chat-history-file /dev/null --input-history-file /dev/null --message',
    ),
  ]
}

export function isModelName(name: string): boolean {
  return PROVIDERS.some((provider) => name.startsWith(`${provider}/`))
}

/** The actor that a name stands for when none is registered under it. */
export function builtinActor(name: string): RegisteredActor | undefined {
  return isModelName(name) ? { name, type: 'llm', model: name } : builtinAgents().find((each) => each.name === name)
}
