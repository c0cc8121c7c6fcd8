// npm run test:agents [-- AGENT... [VITEST OPTIONS]]
// Installs the real programs into a folder of their own, and runs their tests with no network but loopback.
import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { existsSync, writeFileSync } from 'node:fs'
import { basename, delimiter, dirname, join, resolve } from 'node:path'

/** Each is what `npm install` is given. */
const PROGRAMS = {
  // The adapter is pointed at this Claude Code, and so does without its own copy.
  claude: ['@anthropic-ai/claude-code@2.1.358', '@agentclientprotocol/claude-agent-acp@0.101.0 --omit=optional'],
  codex: ['@openai/codex@0.177.3', '@agentclientprotocol/codex-acp@2.13.0'],
  gemini: ['@google/gemini-cli@0.72.0'],
  opencode: ['opencode-ai@1.19.5'],
}

async function run(program, args, options) {
  const [code] = await once(spawn(program, args, { stdio: 'inherit', ...options }), 'exit')
  if (code !== 0) process.exit(code ?? 1)
}

async function install(program) {
  const words = program.split(' ')
  const folder = resolve('node_modules/.cache/real-agents', basename(words[0]))
  const stamp = join(folder, 'installed')
  if (existsSync(stamp)) return folder
  await run('npm', ['install', ...words, '--prefix', folder, '--no-audit', '--no-fund', '--loglevel', 'error'])
  writeFileSync(stamp, '')
  return folder
}

const given = process.argv.slice(2)
const firstOption = given.findIndex((word) => word.startsWith('-'))
const options = firstOption < 0 ? [] : given.splice(firstOption)
const agents = given.length > 0 ? given : Object.keys(PROGRAMS)
const unknown = agents.find((agent) => !Object.hasOwn(PROGRAMS, agent))
if (unknown) {
  console.error(`There is no agent "${unknown}". Choose among ${Object.keys(PROGRAMS).join(', ')}.`)
  process.exit(2)
}

// AGENTS_DIR names a folder in which `npm install` has put these programs already.
const folders = process.env.AGENTS_DIR
  ? [resolve(process.env.AGENTS_DIR)]
  : await Promise.all(agents.flatMap((agent) => PROGRAMS[agent]).map(install))
const env = {
  PATH: [dirname(process.execPath), '/usr/bin', '/bin', '/usr/sbin', '/sbin'].join(delimiter),
  TMPDIR: process.env.TMPDIR,
  NO_COLOR: process.env.NO_COLOR,
  AGENTS: agents.join(' '),
  AGENTS_PATH: folders.map((folder) => join(folder, 'node_modules/.bin')).join(delimiter),
}
const namespaces = process.getuid() === 0 ? ['--net'] : ['--net', '--map-root-user']
const vitest = ['node_modules/.bin/vitest', 'run', '--config', 'test/real-agents/vitest.config.ts', ...options]
await run('unshare', [...namespaces, 'sh', '-c', 'ip link set lo up && exec "$@"', '-', ...vitest], { env })
