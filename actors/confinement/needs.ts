import { basename, join } from 'node:path'
import type { Env } from '../../store/git/environment.ts'

/** What an agent program cannot work without. Only that program, and what it starts, is given these. */
export interface Needs {
  hosts: string[]
  /** Where it keeps its login and its conversations. */
  folders: string[]
  /** What it reads, and must not change: settings that name programs, which its next run outside would start. */
  settings: string[]
}

/** The host of the address that a variable gives, in place of the vendor's own. */
function hostsOf(address: string | undefined, ...usual: string[]): string[] {
  if (!address || !URL.canParse(address)) return usual
  const { hostname, port, protocol } = new URL(address)
  return [`${hostname}:${port || (protocol === 'http:' ? 80 : 443)}`]
}

function within(folder: string, names: string): string[] {
  return names.split(' ').map((name) => join(folder, name))
}

/** By the name of the program. */
export function agentNeeds(env: Env, home: string): Map<string, Needs> {
  const anthropic = hostsOf(env.ANTHROPIC_BASE_URL, 'api.anthropic.com')
  const openai = hostsOf(env.OPENAI_BASE_URL, 'api.openai.com')
  const google = hostsOf(env.GOOGLE_GEMINI_BASE_URL, 'generativelanguage.googleapis.com')
  const claudeHome = env.CLAUDE_CONFIG_DIR || join(home, '.claude')
  const codexHome = env.CODEX_HOME || join(home, '.codex')
  const geminiHome = join(env.GEMINI_CLI_HOME || home, '.gemini')
  const opencodeIn = (folder: string | undefined, usual: string): string =>
    join(folder || join(home, usual), 'opencode')
  const opencodeHome = opencodeIn(env.XDG_CONFIG_HOME, '.config')

  const claude: Needs = {
    hosts: [...anthropic, 'platform.claude.com'],
    folders: [claudeHome],
    settings: [
      join(env.CLAUDE_CONFIG_DIR || home, '.claude.json'),
      join(home, 'Library/Keychains'),
      ...within(claudeHome, 'settings.json CLAUDE.md agents commands hooks local plugins skills'),
    ],
  }
  const codex: Needs = {
    hosts: [...openai, 'auth.openai.com', 'chatgpt.com'],
    folders: [codexHome],
    settings: within(codexHome, 'config.toml hooks.json AGENTS.md rules'),
  }
  const gemini: Needs = {
    hosts: [...google, 'cloudcode-pa.googleapis.com', 'oauth2.googleapis.com'],
    folders: [geminiHome],
    settings: within(geminiHome, 'settings.json .env GEMINI.md commands extensions policies'),
  }
  const opencode: Needs = {
    hosts: [...anthropic, ...openai, ...google, 'opencode.ai', 'models.dev'],
    folders: [
      opencodeIn(env.XDG_DATA_HOME, '.local/share'),
      opencodeIn(env.XDG_STATE_HOME, '.local/state'),
      opencodeIn(env.XDG_CACHE_HOME, '.cache'),
      opencodeHome,
    ],
    settings: within(opencodeHome, 'opencode.json opencode.jsonc AGENTS.md agents commands node_modules plugins tools'),
  }
  const aider: Needs = {
    hosts: [...anthropic, ...openai, ...google],
    folders: [join(home, '.aider')],
    settings: [join(home, '.aider.conf.yml')],
  }
  return new Map(
    Object.entries({ claude, 'claude-agent-acp': claude, codex, 'codex-acp': codex, gemini, opencode, aider }),
  )
}

export function needsOf(program: string, all: Map<string, Needs>): Needs {
  return all.get(basename(program)) ?? { hosts: [], folders: [], settings: [] }
}
