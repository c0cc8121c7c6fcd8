import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { networkInterfaces } from 'node:os'
import { delimiter, join, resolve } from 'node:path'
import { text } from 'node:stream/consumers'
import { onTestFinished, vi } from 'vitest'
import { findProgram } from '../../actors/processes/index.ts'
import { World } from '../support/world.ts'
import { ModelServer } from './model-server.ts'

const CLI = resolve('dist/scripts/cli/bin.js')

const ACTORS = {
  claude: ['builtin/claude-code', 'acp/claude'],
  codex: ['builtin/codex', 'acp/codex'],
  gemini: ['builtin/gemini', 'acp/gemini'],
  opencode: ['acp/opencode'],
}

/** The actors of the agents that this run is for. */
export const actors = (pattern = /./) =>
  (process.env.AGENTS ?? '')
    .split(' ')
    .flatMap((agent) => ACTORS[agent as keyof typeof ACTORS] ?? [])
    .filter((name) => pattern.test(name))

const CODEX_CONFIG = (url: string) => `model_provider = "loopback"
check_for_update_on_startup = false
analytics.enabled = false
features = { plugins = false, apps = false }
[model_providers.loopback]
name = "loopback"
base_url = "${url}/v1"
env_key = "OPENAI_API_KEY"
request_max_retries = 0
stream_max_retries = 1
`

const GEMINI_SETTINGS = {
  general: { enableAutoUpdate: false, maxAttempts: 2 },
  privacy: { usageStatisticsEnabled: false },
  security: { auth: { selectedType: 'gemini-api-key' } },
}

/** Made-up keys, and every provider at one address. */
function variablesFor(url: string) {
  const anthropic = { options: { baseURL: `${url}/v1` } }
  const opencode = { model: 'anthropic/claude-sonnet-4-5', enabled_providers: ['anthropic'], provider: { anthropic } }
  const switches = [
    ['CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC', 'NO_BROWSER', 'npm_config_offline'],
    ['AUTOUPDATE', 'MODELS_FETCH', 'LSP_DOWNLOAD', 'DEFAULT_PLUGINS'].map((name) => `OPENCODE_DISABLE_${name}`),
  ]
  return {
    ...Object.fromEntries(switches.flat().map((name) => [name, '1'])),
    npm_config_update_notifier: 'false',
    ANTHROPIC_API_KEY: 'sk-ant-made-up',
    ANTHROPIC_BASE_URL: url,
    OPENAI_API_KEY: 'sk-made-up',
    GEMINI_API_KEY: 'made-up-key',
    GOOGLE_GEMINI_BASE_URL: url,
    OPENCODE_CONFIG_CONTENT: JSON.stringify(opencode),
  }
}

/** A project whose `npm test` prints TESTS_RAN, a scripted model, and the built CLI with the real programs on its PATH. */
export async function rig() {
  if (Object.keys(networkInterfaces()).some((name) => name !== 'lo')) throw new Error('Run `npm run test:agents`')
  const world = new World()
  const model = new ModelServer()
  const url = await model.listen()
  onTestFinished(() => model.close())
  world.write('package.json', JSON.stringify({ scripts: { test: 'echo TESTS_$(echo RAN)' } }))
  world.commit()
  world.write('.codex/config.toml', CODEX_CONFIG(url), world.root)
  world.write('.gemini/settings.json', JSON.stringify(GEMINI_SETTINGS), world.root)
  const env: Record<string, string> = {
    ...variablesFor(url),
    PATH: `${process.env.AGENTS_PATH}${delimiter}${process.env.PATH}`,
    CLAUDE_CODE_EXECUTABLE: findProgram('claude', { PATH: process.env.AGENTS_PATH }) ?? '',
    HOME: world.root,
    TMPDIR: join(world.write('tmp/.keep', '', world.root), '..'),
    SHELL: '/bin/bash',
    PLANCHART_DATA_DIR: world.dataDir,
  }

  /** `result` has the exit code, the JSON envelope and the progress that was shown. */
  function start(...args: string[]) {
    const child = spawn(process.execPath, [CLI, ...args, '--format', 'json'], { cwd: world.project, env })
    const result = Promise.all([once(child, 'exit'), text(child.stdout), text(child.stderr)]).then(
      ([[code], stdout, stderr]) => ({ code, stderr, ...(stdout && JSON.parse(stdout)) }),
    )
    onTestFinished(() => (child.kill('SIGINT') ? result : undefined))
    return { child, result }
  }
  const cli = (...args: string[]) => start(...args).result

  return {
    world,
    model,
    url,
    env,
    start,
    cli,
    /** The arguments of a `run` of one step, with no strategist and no retries. */
    job: (actor: string, more: object = {}) => {
      const job = { name: 'job', description: 'A job', execution_actor: actor, retry: { max_retries: 0 } }
      const steps = [{ name: 'work', prompt: 'Do the work' }]
      return ['run', world.write('job.json', JSON.stringify({ ...job, steps, ...more }), world.root)]
    },
    /** Changes some keys of a built-in actor. */
    amend: async (name: string, keys: object) => {
      const { type, argv, output } = (await cli('actor', 'show', name)).data
      const file = world.write('actor.json', JSON.stringify({ name, type, argv, output, ...keys }), world.root)
      await cli('actor', 'add', '--config', file)
    },
    log: async (): Promise<string> =>
      (await cli('plan', 'logs')).data.logs.map((entry: { text: string }) => entry.text).join(''),
    untilHanging: () => vi.waitUntil(() => model.isHanging, { timeout: 120_000, interval: 20 }),
  }
}
