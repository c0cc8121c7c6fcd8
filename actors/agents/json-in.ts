/** Every false start costs a scan of the text, so there is a limit to them. */
const MAX_FALSE_STARTS = 100

/** Where the brackets that open at `start` close, or the end of the text. */
function endOf(text: string, start: number): number {
  let depth = 0
  let isQuoted = false
  for (let index = start; index < text.length; index++) {
    const character = text[index]
    if (character === '\\') index++
    else if (character === '"') isQuoted = !isQuoted
    else if (isQuoted) continue
    else if (character === '{' || character === '[') depth++
    else if ((character === '}' || character === ']') && --depth === 0) return index + 1
  }
  return text.length
}

/**
 * The JSON objects, and lists of them, that stand in a text: alone, a line each, or amid prose and code fences.
 *
 * @example jsonIn('Here it is: {"steps": []}. Good luck!') // [{ steps: [] }]
 */
export function jsonIn(text: string): object[] {
  return locateJson(text).map(({ value }) => value)
}

/** `jsonIn`, with where each value stands. */
export function locateJson(text: string): { value: object; start: number; end: number }[] {
  const values = []
  const opening = /(\[\s*)?\{\s*"/g
  let falseStarts = 0
  for (let match = opening.exec(text); match && falseStarts < MAX_FALSE_STARTS; match = opening.exec(text)) {
    const end = endOf(text, match.index)
    opening.lastIndex = end
    try {
      values.push({ value: JSON.parse(text.slice(match.index, end)) as object, start: match.index, end })
    } catch {
      falseStarts++
      // Brackets that never close were most likely prose, and the lines after them may still hold a value.
      if (end === text.length) opening.lastIndex = text.indexOf('\n', match.index) + 1 || end
    }
  }
  return values
}
