import { randomUUID } from 'node:crypto'
import { createRequire } from 'node:module'
import { delimiter, dirname, isAbsolute } from 'node:path'
import { WorkError } from '../../machines/model/errors.ts'
import type { Env } from '../../store/git/environment.ts'
import { isWithin } from '../../store/git/sandbox/repoint.ts'
import type { Launch } from '../options.ts'
import { connecting, unproxied } from './network.ts'
import { ORDER, type Order } from './order.ts'
import type { Policy } from './policy.ts'

export const RUNTIME = '@anthropic-ai/sandbox-runtime'

/** The runtime sets these for the command, and itself goes by those that it is given. */
const PROXIES = /^((https?|all|no)_proxy|JAVA_TOOL_OPTIONS)$/i

const require = createRequire(import.meta.url)

/** The folder of the sandbox runtime, one of whose programs runs inside the confinement. */
export function findRuntime(): string {
  try {
    return dirname(require.resolve(`${RUNTIME}/package.json`))
  } catch {
    const hint = `Run \`npm install ${RUNTIME}\`, with -g if Planchart was installed so.`
    throw new WorkError('preflight', `Commands cannot be confined without the package ${RUNTIME}`, { hint })
  }
}

/** The launcher is not confined, so nothing that a command can write may decide what it runs. */
function launcherEnv({ filesystem }: Policy, trusted: Env): Env {
  const isSafe = (folder: string): boolean =>
    isAbsolute(folder) && !filesystem.allowWrite.some((writable) => isWithin(writable, folder))
  return {
    ...Object.fromEntries(Object.entries(trusted).filter(([name]) => PROXIES.test(name))),
    PATH: process.env.PATH?.split(delimiter).filter(isSafe).join(delimiter),
    // The runtime would make a few folders of the home writable, unasked.
    HOME: '/nonexistent',
    // Or bash would take a socket on its stdin for a remote login, and read ~/.bashrc.
    SHLVL: '1',
  }
}

/**
 * The process that runs `command` under `policy`. `trusted` is the plan's environment, before any step has added to it.
 *
 * The command's variables and arguments travel under neutral names, and `env` puts them in place on the inside.
 * So a PATH or a NODE_OPTIONS cannot act on the launcher, no shell reads them, and `ps` shows no secret.
 */
export function wrap({ argv, cwd, env }: Launch, policy: Policy, trusted: Env): Launch {
  const marker = `PLANCHART_CONFINED=${randomUUID()}`
  const hosts = policy.network.allowedDomains
  const given = Object.entries(env).filter(([name, value]) => value !== undefined && !PROXIES.test(name))
  const variables = [...given, ['NO_PROXY', unproxied(hosts)], ['no_proxy', unproxied(hosts)]]
  // `env` would take a program with = in its path for one more variable.
  const program = argv[0]?.includes('=') ? ['/bin/sh', '-c', 'exec "$@"', 'sh', ...argv] : argv
  const words = [...variables.map((pair) => pair.join('=')), marker, ...program]
  const carried = Object.fromEntries(words.map((word, index) => [`PC_${index}`, word]))
  const names = Object.keys(carried)
  const unset = [...names, 'PC_CWD', 'HOME', 'OLDPWD'].map((name) => `-u ${name}`)
  const expanded = names.map((name) => `"\${${name}}"`)
  const start = `cd "$PC_CWD" && exec /usr/bin/env -S '${[...unset, '--', ...expanded].join(' ')}'`
  const script = [...connecting(hosts), start].join('\n')
  const launcher = require.resolve('#confined-launcher')
  return {
    argv: [process.execPath, launcher],
    // The runtime puts mount points in its working folder if that is writable, which git would see as new files.
    cwd: dirname(launcher),
    env: {
      ...launcherEnv(policy, trusted),
      ...carried,
      PC_CWD: cwd,
      [ORDER]: JSON.stringify({ policy, script, marker } satisfies Order),
    },
  }
}
