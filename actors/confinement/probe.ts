import { execFile } from 'node:child_process'
import { promisify } from 'node:util'
import { NOTHING_LISTED } from '../../machines/model/confinement.ts'
import { WorkError } from '../../machines/model/errors.ts'
import { findProgram } from '../processes/index.ts'
import { checkLiteral, policyFor } from './policy.ts'
import { findRuntime, wrap } from './wrap.ts'

const PROBE_TIMEOUT_MS = 60_000

/** The programs that the sandbox runtime needs, each with the package that has it. */
const PROGRAMS: Partial<Record<string, Record<string, string>>> = {
  linux: { bwrap: 'bubblewrap', socat: 'socat', rg: 'ripgrep', bash: 'bash' },
  darwin: { rg: 'ripgrep' },
}

/** The PATH with which confinement has been seen to work. */
let proven: string | undefined

/** Having the programs is not enough: a container or AppArmor may forbid what they do. */
async function tryOut(): Promise<string | undefined> {
  const policy = policyFor('', NOTHING_LISTED, { write: [], readOnly: [], hide: [] }, process.env)
  const { argv, cwd, env } = wrap({ argv: ['/bin/sh', '-c', ':'], cwd: '/', env: {} }, policy, {})
  try {
    await promisify(execFile)(String(argv[0]), argv.slice(1), { cwd, env, timeout: PROBE_TIMEOUT_MS })
    proven = process.env.PATH
    return undefined
  } catch (error) {
    const { stderr, message } = error as Error & { stderr?: string }
    const remedy = 'allow unprivileged user namespaces, which a container or AppArmor may forbid, or run it elsewhere'
    return `Commands cannot be confined on this machine (${stderr?.trim() || message}); ${remedy}.`
  }
}

/** Why commands cannot be confined here, with the remedy. `sandbox` is where they would work. */
export async function whyUnconfinable(sandbox: string): Promise<string | undefined> {
  const { platform, arch } = process
  // Elsewhere the runtime has no filter for Unix sockets, and a command could ask a daemon to act for it.
  const programs = ['x64', 'arm64'].includes(arch) ? PROGRAMS[platform] : undefined
  if (!programs) return `Commands cannot be confined on ${platform} ${arch}; run the plan on Linux or macOS.`
  if (sandbox.startsWith('/dev/')) return 'A confined command has a /dev of its own; keep the data folder elsewhere.'
  const missing = Object.entries(programs).flatMap(([name, from]) => (findProgram(name, process.env) ? [] : from))
  const install = missing.length > 0 ? `Commands cannot be confined without ${missing.join(', ')}; install it.` : ''
  try {
    checkLiteral(sandbox)
    findRuntime()
    return install || (proven && proven === process.env.PATH ? undefined : await tryOut())
  } catch (error) {
    if (!(error instanceof WorkError)) throw error
    return `${error.message}. ${error.hint} ${install}`.trim()
  }
}
