import { type Dialect, type Reading, sum } from './dialect.ts'

const USAGE = /^Tokens: ([\d.]+k?) sent,.*? ([\d.]+k?) received\.(?:\s+Cost: \$([\d.]+) message)?/gm

/** It rounds its counts, as in "Tokens: 2.5k sent, 120 received. Cost: $0.01 message, $0.01 session." */
function finish({ stdout }: { stdout: string }): Reading {
  const reports = [...stdout.matchAll(USAGE)]
  const [words] = /^litellm\.\w+: .*/m.exec(stdout) ?? []
  if (reports.length === 0) return { trouble: words === undefined ? undefined : { words } }
  const calls = reports.map((report) => report.map((figure) => figure?.replace('k', 'e3')))
  const cost = calls.some((call) => call[3] !== undefined) ? sum(calls, '3') : undefined
  return { usage: { inputTokens: sum(calls, '1'), outputTokens: sum(calls, '2'), cost } }
}

export const aider: Dialect = { reports: 'cost', listen: () => ({ finish }), litter: /^\.aider\.tags\.cache\.v\d+$/ }
