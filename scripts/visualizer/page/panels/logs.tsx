import { useStore } from '@nanostores/preact'
import { Fragment, type VNode } from 'preact'
import { useEffect, useState } from 'preact/hooks'
import type { LogEntry } from '../../../../index.ts'
import type { Detail } from '../../protocol.ts'
import { Empty } from '../parts/empty.tsx'
import { Icon } from '../parts/icon.tsx'
import { stream } from '../state/api.ts'
import { $connection } from '../state/plans.ts'
import { clock } from '../words.ts'

const MAX_CHARACTERS = 200_000

/** A terminal's codes for colour and movement mean nothing here. */
export function withoutEscapes(text: string): string {
  // oxlint-disable-next-line no-control-regex
  return text.replace(/\x1b\[[0-?]*[ -/]*[@-~]/g, '')
}

/** An agent's tool calls, their failures and its program's notices are logged as lines that start with these. */
const MARKS: Record<string, string> = { '→ ': 'tool', '✗ ': 'errored', '! ': 'constrained' }

/** Joins the entries that one try wrote to one kind of stream, and lets the oldest text go. */
function append(known: LogEntry[], entries: LogEntry[]): LogEntry[] {
  const all = [...known]
  for (const entry of entries) {
    const last = all.at(-1)
    const isSame = last && isSameTry(last, entry) && (last.stream === 'log') === (entry.stream === 'log')
    if (isSame) all[all.length - 1] = { ...last, text: (last.text + entry.text).slice(-MAX_CHARACTERS) }
    else all.push(entry)
  }
  let room = MAX_CHARACTERS
  return all.slice(all.findLastIndex(({ text }) => (room -= text.length) < 0) + 1)
}

function isSameTry(a: LogEntry | undefined, b: LogEntry): boolean {
  return a?.label === b.label && a.try === b.try && a.step === b.step
}

/** What an actor logged: its words as prose, and each tool call on a line of its own. */
function Narration({ text }: { text: string }): VNode {
  const pieces = text.split(/^([→✗!] .*)\n?/m).filter((piece) => piece.trim() !== '')
  return (
    <>
      {pieces.map((piece) => {
        const mark = MARKS[piece.slice(0, 2)]
        if (!mark) return <p class="text">{piece.trimEnd()}</p>
        return (
          <p class="tool-call">
            <Icon name={mark} /> <code>{piece.slice(2)}</code>
          </p>
        )
      })}
    </>
  )
}

export function LogsPanel({ detail: { view } }: { detail: Detail }): VNode | null {
  const [entries, setEntries] = useState<LogEntry[] | null>(null)
  const isLive = useStore($connection) === 'live'

  // The stream ends when the plan comes to rest, so each start of work opens it again.
  const { strategizeStartedAt, executeStartedAt, applyStartedAt } = view.timestamps
  useEffect(() => {
    const outdated = new AbortController()
    let known: LogEntry[] = []
    const take = (batches: LogEntry[][]): void => setEntries((known = append(known, batches.flat())))
    // The sidebar reports a lost connection, and its return brings this back.
    if (isLive) stream(`plans/${view.planId}/logs`, outdated.signal, take).catch(() => {})
    return () => outdated.abort()
  }, [isLive, strategizeStartedAt, executeStartedAt, applyStartedAt])

  if (!entries) return null
  if (entries.length === 0) return <Empty title="Nothing has been printed">Output shows here as it is written.</Empty>
  return (
    <div class="log" role="log">
      {entries.map((entry, index) => (
        <Fragment key={index}>
          {!isSameTry(entries[index - 1], entry) && (
            <h3>
              {entry.label} {entry.try > 1 && <span class="tag">try {entry.try}</span>} <time>{clock(entry.at)}</time>
            </h3>
          )}
          <div class="output">
            {entry.stream === 'log' ? (
              <Narration text={withoutEscapes(entry.text)} />
            ) : (
              <pre>{withoutEscapes(entry.text)}</pre>
            )}
          </div>
        </Fragment>
      ))}
    </div>
  )
}
