import { useStore } from '@nanostores/preact'
import type { VNode } from 'preact'
import { useEffect, useState } from 'preact/hooks'
import type { LogEntry } from '../../../../index.ts'
import type { Detail } from '../../protocol.ts'
import { Empty } from '../parts/empty.tsx'
import { stream } from '../state/api.ts'
import { $connection } from '../state/plans.ts'
import { clock } from '../words.ts'

const MAX_CHARACTERS = 200_000

/** A terminal's codes for colour and movement mean nothing here. */
export function withoutEscapes(text: string): string {
  // oxlint-disable-next-line no-control-regex
  return text.replace(/\x1b\[[0-?]*[ -/]*[@-~]/g, '')
}

/** Joins the entries of each try, and lets the oldest text go. */
function append(tries: LogEntry[], entries: LogEntry[]): LogEntry[] {
  const all = [...tries]
  for (const entry of entries) {
    const last = all.at(-1)
    const isSame = last?.label === entry.label && last.try === entry.try && last.step === entry.step
    if (isSame) all[all.length - 1] = { ...last, text: (last.text + entry.text).slice(-MAX_CHARACTERS) }
    else all.push(entry)
  }
  let room = MAX_CHARACTERS
  return all.slice(all.findLastIndex(({ text }) => (room -= text.length) < 0) + 1)
}

export function LogsPanel({ detail: { view } }: { detail: Detail }): VNode | null {
  const [tries, setTries] = useState<LogEntry[] | null>(null)
  const isLive = useStore($connection) === 'live'

  // The stream ends when the plan comes to rest, so each start of work opens it again.
  const { strategizeStartedAt, executeStartedAt, applyStartedAt } = view.timestamps
  useEffect(() => {
    const outdated = new AbortController()
    let known: LogEntry[] = []
    const take = (batches: LogEntry[][]): void => setTries((known = append(known, batches.flat())))
    // The sidebar reports a lost connection, and its return brings this back.
    if (isLive) stream(`plans/${view.planId}/logs`, outdated.signal, take).catch(() => {})
    return () => outdated.abort()
  }, [isLive, strategizeStartedAt, executeStartedAt, applyStartedAt])

  if (!tries) return null
  if (tries.length === 0) return <Empty title="Nothing has been printed">Output shows here as it is written.</Empty>
  return (
    <div class="log" role="log">
      {tries.map(({ label, try: number, at, text }) => (
        <section key={`${at} ${label}`}>
          <h3>
            {label} {number > 1 && <span class="tag">try {number}</span>} <time>{clock(at)}</time>
          </h3>
          <pre>{withoutEscapes(text)}</pre>
        </section>
      ))}
    </div>
  )
}
