import { diffArrays, parsePatch, type StructuredPatchHunk } from 'diff'

export interface Line {
  /** A `note` is no line of the file: it heads a hunk, or says that the last newline is missing. */
  kind: 'note' | 'added' | 'removed' | 'same'
  text: string
  /** Its number on each side that has it. */
  before?: number
  after?: number
  /** The line that it replaces, or that replaces it. */
  partner?: Line
}

/** Side by side, each row has an old line, a new one, or both. */
export type Pair = [Line | undefined, Line | undefined]

const KINDS: Record<string, Line['kind']> = { '+': 'added', '-': 'removed', ' ': 'same' }
/** Matching lines by their likeness takes time in the square of their number. */
const MAX_MATCHED_LINES = 100

/** Whether half of their words are shared. */
function isAlike(old: Line, now: Line): boolean {
  const [before, after] = [old, now].map(({ text }) => new Set(text.slice(0, 500).match(/\w+/g))) as [
    Set<string>,
    Set<string>,
  ]
  return 4 * [...before].filter((word) => after.has(word)).length >= before.size + after.size
}

function zip(removed: Line[], added: Line[]): Pair[] {
  return Array.from({ length: Math.max(removed.length, added.length) }, (_, index) => [removed[index], added[index]])
}

/** Lines that are alike go together, and between those the first goes with the first. */
function pairUp(removed: Line[], added: Line[]): Pair[] {
  if (removed.length + added.length > MAX_MATCHED_LINES) return zip(removed, added)
  const [old, now] = [[...removed], [...added]]
  const pairs: Pair[] = []
  let unmatched: Line[] = []
  for (const { count, ...part } of diffArrays(removed, added, { comparator: isAlike })) {
    if (part.added) pairs.push(...zip(unmatched.splice(0), now.splice(0, count)))
    else if (part.removed) unmatched = old.splice(0, count)
    else pairs.push(...zip(unmatched.splice(0), []), ...zip(old.splice(0, count), now.splice(0, count)))
  }
  return pairs.concat(zip(unmatched, []))
}

/** Also gives each line its partner. A note that stands among changed lines follows them. */
function pairsOf(lines: Line[]): Pair[] {
  const runs: Line[][] = [[]]
  for (const line of lines) {
    if (line.kind === 'same' || (line === lines[0] && line.kind === 'note')) runs.push([line], [])
    else runs.at(-1)?.push(line)
  }
  return runs.flatMap((run) => {
    const only = (...kinds: Line['kind'][]): Line[] => run.filter(({ kind }) => kinds.includes(kind))
    const pairs = pairUp(only('removed'), only('added'))
    for (const [old, now] of pairs) if (old && now) [old.partner, now.partner] = [now, old]
    return pairs.concat(only('same', 'note').map((line) => [line, line]))
  })
}

function linesOf({ oldStart: before, newStart: after, lines }: StructuredPatchHunk): Line[] {
  const heading: Line[] = before <= 1 && after <= 1 ? [] : [{ kind: 'note', text: `From line ${after}` }]
  return heading.concat(
    lines.map((line, index): Line => {
      const kind = KINDS[line.charAt(0)]
      const whose =
        { '-': 'The old file has', '+': 'The new file has' }[lines[index - 1]?.charAt(0) ?? ''] ?? 'The file has'
      if (!kind) return { kind: 'note', text: `${whose} no newline at its end` }
      const numbers = {
        before: kind === 'added' ? undefined : before++,
        after: kind === 'removed' ? undefined : after++,
      }
      return { kind, text: line.slice(1), ...numbers }
    }),
  )
}

/** A file that became a link, or the reverse, has two parts. One that became a folder is followed by what is in that. */
export function readPatch(patch: string, path: string): { lines: Line[]; pairs: Pair[] } {
  const own = parsePatch(patch).filter(({ oldFileName, newFileName }) =>
    newFileName === '/dev/null' ? oldFileName === `a/${path}` : newFileName === `b/${path}`,
  )
  const hunks = own.flatMap((part) => part.hunks).map(linesOf)
  return { lines: hunks.flat(), pairs: hunks.flatMap(pairsOf) }
}
