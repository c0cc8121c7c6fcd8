import { boxOf, idOf } from '../../chart/trace.ts'
import type { Row } from '../../protocol.ts'
import { bare } from '../words.ts'

/** Words, where double quotes keep spaces in one. */
const TERM = /(?:[^\s"]|"[^"]*"?)+/g

/** The whole values that each field may be asked for by. */
const FIELDS = new Map<string, (row: Row) => string[]>([
  ['project', ({ project }) => (project ? [project, bare(project)] : [])],
  ['action', ({ action }) => [action, bare(action)]],
  ['state', (row) => [row.state, boxOf(idOf(row))]],
])

const labelsOf = ({ labels }: Row): string[] => Object.entries(labels).map((pair) => pair.join('='))

function termOf(term: string): (row: Row) => boolean {
  const [, name = '', value] = /^(\w+):(.*)$/s.exec(term) ?? []
  const field = FIELDS.get(name)
  if (field) return (row) => !value || field(row).some((each) => each.toLowerCase() === value)
  if (term.includes('=')) {
    const fits = (label: string): boolean => (term.endsWith('=') ? label.startsWith(term) : label === term)
    return (row) => labelsOf(row).some((label) => fits(label.toLowerCase()))
  }
  return (row) => {
    const texts = [
      row.planId,
      row.title,
      row.childName,
      row.action,
      row.project,
      `${row.phase}/${row.state}`,
      ...labelsOf(row),
    ]
    return texts.join(' ').toLowerCase().includes(term)
  }
}

/** `field:value` and `label=value` match exactly, and any other word matches a part of anything. Case never counts. */
export function matcherOf(filter: string): (row: Row) => boolean {
  const terms = (filter.toLowerCase().match(TERM) ?? []).map((term) => termOf(term.replaceAll('"', '')))
  return (row) => terms.every((fits) => fits(row))
}

export function stateIn(filter: string): string {
  return (
    filter
      .match(TERM)
      ?.findLast((term) => term.startsWith('state:'))
      ?.slice('state:'.length) ?? ''
  )
}

/** The filter with this state in place of any other, or with none. */
export function withState(filter: string, state: string): string {
  const others = (filter.match(TERM) ?? []).filter((term) => !term.startsWith('state:'))
  return [...others, ...(state ? [`state:${state}`] : [])].join(' ')
}
