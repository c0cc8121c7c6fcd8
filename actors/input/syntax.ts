import {
  type Alias,
  Composer,
  type CST,
  type Document,
  type ErrorCode,
  isAlias,
  isScalar,
  Lexer,
  LineCounter,
  type Node,
  Parser,
  visit,
  type YAMLError,
} from 'yaml'
import { PlanchartError } from '../../machines/model/errors.ts'
import { LIMITS } from '../../machines/model/limits.ts'

/** A well-formed YAML or JSON document, whose scalars still know how they were written. */
export interface Syntax {
  root: Node
  targets: Map<Alias, Node | undefined>
  /** "action.yaml, line 4" */
  where(offset: number): string
}

export const TOO_DEEP = `values are nested deeper than the limit of ${LIMITS.nestingDepth} levels`

const QUOTE_IT = 'If this is text, put it in quotes'
const COLON = 'a key is not expected here. Check the indentation, and put text that holds ": " in quotes'

/** For the faults that people make most, where the parser's own words assume the YAML specification. */
const CAUSES: Partial<Record<ErrorCode, string>> = {
  TAB_AS_INDENT: 'a tab is used as indentation. Indent with spaces',
  BLOCK_AS_IMPLICIT_KEY: COLON,
  MULTILINE_IMPLICIT_KEY: 'a key needs ": " after it, on the same line. Check the indentation too',
}

/** What comes along when a file is pasted from a page or a chat, and shows on the line where the parser stops. */
const PASTED: [RegExp, string][] = [
  [/^\s*```/, 'this is a Markdown code fence. Remove it, and the one that closes it'],
  [/^\s*\/[/*]/, 'a comment starts with "#" here'],
  [/^[ -]*\u00a0|:\u00a0/, 'a no-break space stands where a plain space belongs'],
]

export function parseSyntax(text: string, path: string): Syntax {
  const lines = new LineCounter()
  const where = (offset: number): string => `${path}, line ${lines.linePos(offset).line}`
  const refuse = (offset: number, cause: string): PlanchartError =>
    new PlanchartError('INVALID_INPUT', `${where(offset)}: ${cause}`)

  // Duplicate keys are left to the reader: the parser's own search takes quadratic time.
  const composer = new Composer({ schema: 'core', merge: false, resolveKnownTags: false, uniqueKeys: false })
  const documents = [...composer.compose(tokenize(text, lines, where), true, text.length)]

  // One fault throws the parser off, so what it says after the first is mostly noise.
  const [error] = documents.flatMap(({ errors }) => errors)
  if (error) throw refuse(error.pos[0], causeOf(error, text.split('\n')[lines.linePos(error.pos[0]).line - 1]))

  const [document, second] = documents.filter(hasContents)
  if (!document?.contents) throw new PlanchartError('INVALID_INPUT', `${path} is empty`)
  if (second) throw refuse(second.range[0], 'a second document starts here, and a file may hold only one')

  const anchors = new Map<string, Node>()
  const targets = new Map<Alias, Node | undefined>()
  visit(document, {
    Node(_key, node) {
      const offset = node.range?.[0] ?? 0
      // `run: ! grep x` would otherwise lose its "!" without a word.
      if (node.tag?.startsWith('!')) throw refuse(offset, `YAML takes "${node.tag}" for a tag. ${QUOTE_IT}`)
      if (isAlias(node)) {
        if (!anchors.has(node.source)) throw refuse(offset, `no anchor comes before "*${node.source}". ${QUOTE_IT}`)
        targets.set(node, anchors.get(node.source))
      } else if (node.anchor) anchors.set(node.anchor, node)
    },
  })
  return { root: document.contents, targets, where }
}

function causeOf({ code, message }: YAMLError, line = ''): string {
  const pasted = PASTED.find(([sign]) => sign.test(line))
  if (pasted) return pasted[1]
  // `run: [ -f x ] && make` and `description: {version} is out` start as something other than text.
  const opener = /^[\s-]*\w+: +([[{"'@`%])/.exec(line)?.[1]
  const isMisread = opener !== undefined && (code === 'BAD_SCALAR_START' || message.endsWith('at node end'))
  return isMisread ? `text that starts with ${opener} must be in quotes as a whole` : (CAUSES[code] ?? message)
}

/** Feeds the parser by hand, to stop runaway nesting before it overflows the stack. */
function* tokenize(text: string, lines: LineCounter, where: Syntax['where']): Generator<CST.Token> {
  // Besides the open collections, the stack holds the document and one scalar.
  const maxStack = LIMITS.nestingDepth + 2
  const parser = new Parser(lines.addNewLine)
  lines.addNewLine(0)
  for (const lexeme of new Lexer().lex(text)) {
    yield* parser.next(lexeme)
    if (parser.stack.length > maxStack)
      throw new PlanchartError('LIMIT_EXCEEDED', `${where(parser.offset)}: ${TOO_DEEP}`)
  }
  yield* parser.end()
}

/** A stray `---` at either end of a file opens a document with nothing in it. */
function hasContents({ contents }: Document.Parsed): boolean {
  return contents !== null && !(isScalar(contents) && contents.value === null)
}
