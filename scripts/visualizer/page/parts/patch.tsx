import type { VNode } from 'preact'
import type { Changes } from '../../protocol.ts'

const MAX_LINES = 2000
const MAX_FILES = 200

interface Line {
  kind: 'hunk' | 'added' | 'removed' | 'same'
  text: string
  number: number | null
}

/** The lines of one file's patch, each with its number on the side that has it. */
function linesOf(patch: string): Line[] {
  const start = patch.indexOf('\n@@ ')
  let [before, after] = [0, 0]
  const texts =
    start < 0
      ? []
      : patch
          .slice(start + 1)
          .replace(/\n$/, '')
          .split('\n')
  return texts.map((text): Line => {
    const hunk = /^@@ -(\d+)\S* \+(\d+)/.exec(text)
    if (hunk) [before, after] = [Number(hunk[1]), Number(hunk[2])]
    if (hunk || text.startsWith('\\')) return { kind: 'hunk', text, number: null }
    if (text.startsWith('+')) return { kind: 'added', text, number: after++ }
    if (text.startsWith('-')) return { kind: 'removed', text, number: before++ }
    before++
    return { kind: 'same', text, number: after++ }
  })
}

/** In the order of `files`. A file that became a link, or the reverse, has two parts under one heading. */
function sectionsOf(patch: string): Line[][] {
  const sections = new Map<string, Line[]>()
  for (const part of patch.split(/^(?=diff --git )/m)) {
    const heading = part.slice(0, part.indexOf('\n'))
    sections.set(heading, (sections.get(heading) ?? []).concat(linesOf(part)))
  }
  return [...sections.values()]
}

export function Patch({ changes, isFolded = false }: { changes: Changes; isFolded?: boolean }): VNode {
  const sections = sectionsOf(changes.patch)
  let room = MAX_LINES
  const files = changes.files.slice(0, MAX_FILES).map(({ path, status }, index) => {
    const lines = sections[index] ?? []
    const count = (kind: Line['kind']): number => lines.filter((line) => line.kind === kind).length
    const shown = lines.slice(0, Math.max(0, room))
    room -= lines.length
    return (
      <details key={path} open={!isFolded}>
        <summary>
          <code>{path}</code>
          <span class="tag">{status}</span>
          <span class="added">+{count('added')}</span>
          <span class="removed">−{count('removed')}</span>
        </summary>
        {shown.map(({ kind, text, number }) => (
          <div class={`line ${kind}`} data-number={number}>
            {text}
          </div>
        ))}
        {shown.length === 0 && <div class="line hunk">No lines to show</div>}
      </details>
    )
  })
  const isCut = changes.isCut || room < 0 || changes.files.length > MAX_FILES
  return (
    <div class="patch">
      {files}
      {isCut && (
        <p class="muted">
          This is only the start, of {changes.files.length} files. <code>planchart plan diff</code> prints it all.
        </p>
      )}
    </div>
  )
}
