import { randomUUID } from 'node:crypto'
import { createRequire } from 'node:module'
import { delimiter, dirname, isAbsolute } from 'node:path'
import { splitHost } from '../../machines/model/confinement.ts'
import { WorkError } from '../../machines/model/errors.ts'
import type { Env } from '../../store/git/environment.ts'
import { isWithin } from '../../store/git/sandbox/repoint.ts'
import type { Launch } from '../options.ts'
import { ORDER, type Order } from './order.ts'
import type { Policy } from './policy.ts'

export const RUNTIME = '@anthropic-ai/sandbox-runtime'

/** The runtime sets these for the command, and itself goes by those that it is given. */
const PROXIES = /^((https?|all|no)_proxy|JAVA_TOOL_OPTIONS)$/i
const LOOPBACK = ['localhost', '127.0.0.1', '[::1]']

/** The runtime starts the relay to its proxy beside the command, whose first connection could come too soon. */
const AWAIT_PROXY =
  'until (: <"/dev/tcp/127.0.0.1/${HTTP_PROXY##*:}") 2>/dev/null || ((SECONDS > 9)); do sleep 0.01; done'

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

/** A listed loopback address is this machine's, and is reached by the proxy. Any other is the command's own. */
function unproxied({ network }: Policy): string {
  const listed = network.allowedDomains.map((entry) => splitHost(entry).host)
  return LOOPBACK.filter((host) => !listed.includes(host))
    .map((host) => host.replaceAll(/[[\]]/g, ''))
    .join(',')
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
  const given = Object.entries(env).filter(([name, value]) => value !== undefined && !PROXIES.test(name))
  const variables = [...given, ['NO_PROXY', unproxied(policy)], ['no_proxy', unproxied(policy)]]
  // `env` would take a program with = in its path for one more variable.
  const program = argv[0]?.includes('=') ? ['/bin/sh', '-c', 'exec "$@"', 'sh', ...argv] : argv
  const words = [...variables.map((pair) => pair.join('=')), marker, ...program]
  const carried = Object.fromEntries(words.map((word, index) => [`PC_${index}`, word]))
  const names = Object.keys(carried)
  const unset = [...names, 'PC_CWD', 'HOME', 'OLDPWD'].map((name) => `-u ${name}`)
  const expanded = names.map((name) => `"\${${name}}"`)
  const script = `${AWAIT_PROXY}\ncd "$PC_CWD" && exec /usr/bin/env -S '${[...unset, '--', ...expanded].join(' ')}'`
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
