import { useStore } from '@nanostores/preact'
import type { ComponentChildren, VNode } from 'preact'
import { useMemo } from 'preact/hooks'
import { $diffLayout } from '../state/preferences.ts'
import { languageOf } from './languages.ts'
import { type Line, type Pair } from './lines.ts'
import { type Token, tokensOf } from './tokens.ts'
import { WhenNear } from './when-near.tsx'

const BLOCK_ROWS = 200
const SIGNS = { added: '+', removed: '−', same: '', note: '' }
const MARKER = /^(<{7}|={7}$|>{7}|\|{7})/

/** Characters that are unseen, or that reorder the text around them, could hide what a line does. */
function visible({ text, isChanged }: Token): string {
  const spelled = text.replaceAll(/[\u202a-\u202e\u2066-\u2069]/g, (each) => `\\u${each.charCodeAt(0).toString(16)}`)
  return spelled.replaceAll('\r', isChanged ? '␍' : '')
}

function paint(token: Token): ComponentChildren {
  if (token.isChanged) return <mark class={token.syntax}>{visible(token)}</mark>
  return token.syntax ? <span class={token.syntax}>{visible(token)}</span> : visible(token)
}

type Row = (Line | undefined)[]

/** A row has one line, or side by side two. */
function Block({ rows, path }: { rows: Row[]; path: string }): VNode {
  const tokens = useMemo(
    () =>
      tokensOf(
        rows.flat().filter((line) => line !== undefined),
        languageOf(path),
      ),
    [rows],
  )

  function cell(line: Line | undefined, numbers: (number | undefined)[]): VNode {
    if (!line) return <div class="line none" />
    if (line.kind === 'note') return <div class="line note">{line.text}</div>
    return (
      <div class={`line ${line.kind}${MARKER.test(line.text) ? ' marker' : ''}`}>
        {numbers.map((number) => (
          <i data-number={number} />
        ))}
        <code data-sign={SIGNS[line.kind]}>{tokens.get(line)?.map(paint)}</code>
      </div>
    )
  }

  return (
    <>
      {rows.map((row) => {
        const [old, now] = row
        if (row.length === 1 || old?.kind === 'note') return cell(old, [old?.before, old?.after])
        return (
          <div class="pair">
            {cell(old, [old?.before])}
            {cell(now, [now?.after])}
          </div>
        )
      })}
    </>
  )
}

interface Props {
  lines: Line[]
  pairs: Pair[]
  path: string
  hasTwoSides: boolean
}

/** Only the blocks that have been scrolled to are highlighted and drawn, so a file of any length opens at once. */
export function Code({ lines, pairs, path, hasTwoSides }: Props): VNode {
  const isSplit = useStore($diffLayout) === 'split' && hasTwoSides
  const blocks = useMemo(() => {
    const rows: Row[] = isSplit ? pairs : lines.map((line) => [line])
    const count = Math.ceil(rows.length / BLOCK_ROWS)
    return Array.from({ length: count }, (_, index) => rows.slice(index * BLOCK_ROWS, (index + 1) * BLOCK_ROWS))
  }, [lines, isSplit])
  const digits = useMemo(
    () => lines.reduce((most, { before = 0, after = 0 }) => Math.max(most, before, after), 10),
    [lines],
  )
  return (
    <div class="code" style={{ '--digits': String(digits).length }}>
      {blocks.map((rows, index) =>
        index === 0 ? (
          <Block key={index} rows={rows} path={path} />
        ) : (
          <WhenNear key={index} lines={rows.length}>
            <Block rows={rows} path={path} />
          </WhenNear>
        ),
      )}
    </div>
  )
}
