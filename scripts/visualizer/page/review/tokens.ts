import { diffWordsWithSpace } from 'diff'
import { lowlight } from './languages.ts'
import type { Line } from './lines.ts'

export interface Token {
  text: string
  /** The highlighter's classes. */
  syntax?: string
  isChanged?: boolean
}

type Node = ReturnType<typeof lowlight.highlight>['children'][number]

/** A longer line was written by a program, and would take the highlighter seconds. */
const MAX_LINE_CHARACTERS = 1000
/** Lines that share less than this were rewritten, and marking most of each would say nothing. */
const MIN_SHARED = 0.3

function leavesOf(node: Node, syntax?: string): Token[] {
  if (node.type === 'text') return [{ text: node.value, syntax }]
  if (node.type !== 'element') return []
  return node.children.flatMap((child) => leavesOf(child, (node.properties.className as string[]).join(' ')))
}

/** Lines that follow each other are read together, since a string or a comment may span them. */
function highlight(lines: Line[], language: string | undefined): Token[][] {
  const isPlain = !language || lines.some(({ text }) => text.length > MAX_LINE_CHARACTERS)
  if (isPlain) return lines.map(({ text }) => [{ text }])
  const tree = lowlight.highlight(language, lines.map(({ text }) => text).join('\n'))
  const all: Token[][] = [[]]
  for (const { text, syntax } of tree.children.flatMap((node) => leavesOf(node))) {
    for (const [index, piece] of text.split('\n').entries()) {
      if (index > 0) all.push([])
      if (piece) all.at(-1)?.push({ text: piece, syntax })
    }
  }
  return all
}

/** The line in parts that its partner has too, and parts that it has not. */
function wordsOf({ kind, text, partner }: Line): Token[] | undefined {
  if (!partner || text.length + partner.text.length > 2 * MAX_LINE_CHARACTERS) return undefined
  const isOld = kind === 'removed'
  const parts = isOld ? diffWordsWithSpace(text, partner.text) : diffWordsWithSpace(partner.text, text)
  const weigh = (words: string): number => words.replaceAll(/\s/g, '').length
  const shared = weigh(parts.map(({ value, added, removed }) => (added || removed ? '' : value)).join(''))
  if (shared < MIN_SHARED * Math.max(weigh(text), weigh(partner.text))) return undefined
  const own = parts.filter(({ added, removed }) => !(isOld ? added : removed))
  const differs = (index: number): boolean => Boolean(own[index]?.added || own[index]?.removed)
  // The space between two changed words is marked with them.
  return own.map(({ value }, index) => ({
    text: value,
    isChanged: differs(index) || (value.trim() === '' && differs(index - 1) && differs(index + 1)),
  }))
}

/** Cuts the tokens wherever a changed word starts or ends. */
function withWords(tokens: Token[], words: Token[]): Token[] {
  const left = tokens.map((token) => ({ ...token }))
  return words.flatMap(({ text, isChanged }) => {
    const pieces: Token[] = []
    for (let wanted = text.length; wanted > 0 && left[0]; ) {
      const [first] = left
      pieces.push({ ...first, text: first.text.slice(0, wanted), isChanged })
      ;[first.text, wanted] = [first.text.slice(wanted), wanted - first.text.length]
      if (!first.text) left.shift()
    }
    return pieces
  })
}

export function tokensOf(lines: Line[], language: string | undefined): Map<Line, Token[]> {
  const hunks: Line[][] = [[]]
  for (const line of new Set(lines)) {
    if (line.kind === 'note') hunks.push([])
    else hunks.at(-1)?.push(line)
  }
  const sides = hunks.flatMap((hunk) => ['added', 'removed'].map((other) => hunk.filter(({ kind }) => kind !== other)))
  return new Map(
    sides.flatMap((side) => {
      const highlighted = highlight(side, language)
      return side.map((line, index): [Line, Token[]] => {
        const [tokens = [], words] = [highlighted[index], wordsOf(line)]
        return [line, words ? withWords(tokens, words) : tokens]
      })
    }),
  )
}
