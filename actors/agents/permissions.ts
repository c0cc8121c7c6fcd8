import { LIMITS } from '../../machines/model/limits.ts'
import type { Verdict } from '../../machines/model/waits.ts'
import { clip } from './briefing.ts'
import type { Harness } from './harness.ts'
import type { Request } from './ledger.ts'

const MAX_QUOTED_LENGTH = 2000
const MAX_WARNINGS = 10

/** Codex refuses nothing. It runs each command in a sandbox of its own, and this is how a command fails there. */
export const SANDBOXED = /\bEPERM\b|\bEROFS\b|operation not permitted|read-only file system/i

export function inWords(request: Request): string {
  return typeof request.command === 'string' ? `run \`${request.command}\`` : `use ${request.tool as string}`
}

/** Consent is for what was shown, so a request that is too long to show is refused. */
export function canBeShown(request: Request): boolean {
  return Buffer.byteLength(JSON.stringify(request)) <= LIMITS.approvalDetailsBytes
}

/** For the prompt, so that the agent does not spend its turns on finding out. */
export function rulesFor({ commands, checks }: Harness): string | undefined {
  if (commands === 'all') return undefined
  const others =
    commands === 'ask' ? 'waits for a person to approve it, so use few' : 'may be refused. If so, go on without it'
  const listed = checks.map((check) => `- ${clip(check, MAX_QUOTED_LENGTH)}\n`).join('')
  const opening = listed
    ? `You may run the plan's checks, written exactly so:\n${listed}Any other command`
    : 'A command'
  return `## Commands\n${opening} that does more than read ${others}.`
}

export function verdictInWords({ request, approved, reason }: Verdict & { request: Request }): string {
  const what = `The user has ${approved ? 'approved' : 'rejected'} your request to ${inWords(request)}`
  const then = approved ? 'Make that very call again.' : 'Go on without it.'
  return `${what}${reason ? ` (${reason})` : ''}. ${then}`
}

/** Gives a function that warns of each refusal once, and of only the first few. */
export function refusalWarner(harness: Harness, actorName: string): (what: string) => void {
  const warned = new Set<string>()
  const remedy =
    harness.commands === 'all'
      ? "The program's own settings forbid it."
      : `With \`commands: ${harness.commands}\` it may not. To allow it, set \`commands: all\` in the actor's file, or start a plan with --commands all.`
  return (what) => {
    if (warned.has(what) || warned.size === MAX_WARNINGS) return
    warned.add(what)
    harness.warn(`Actor ${actorName} was refused when it tried to ${clip(what, MAX_QUOTED_LENGTH)}. ${remedy}`)
  }
}
