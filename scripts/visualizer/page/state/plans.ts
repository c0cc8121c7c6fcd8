import { atom, computed } from 'nanostores'
import { boxOf, idOf } from '../../chart/trace.ts'
import type { Row, RowChanges } from '../../protocol.ts'
import { Refused, stream } from './api.ts'

const RECONNECT_MS = 500

export const $connection = atom<'connecting' | 'live' | 'lost' | 'refused'>('connecting')
export const $rows = atom<ReadonlyMap<string, Row>>(new Map())
export const $search = atom('')
/** A state's name, or nothing for all. */
export const $stateFilter = atom('')

export const $counts = computed($rows, (rows) => {
  const counts = new Map<string, number>()
  for (const row of rows.values()) {
    const box = boxOf(idOf(row))
    counts.set(box, (counts.get(box) ?? 0) + 1)
  }
  return counts
})

export const $newestFirst = computed($rows, (rows) => [...rows.values()].sort((a, b) => (a.planId < b.planId ? 1 : -1)))

function textOf({ planId, action, project, phase, state, labels }: Row): string {
  const pairs = Object.entries(labels).map((pair) => pair.join('='))
  return [planId, action, project, `${phase}/${state}`, ...pairs].join(' ').toLowerCase()
}

/** The rows that match, each child under its parent unless that is filtered out. */
export const $listed = computed([$newestFirst, $search, $stateFilter], (rows, search, state) => {
  const words = search.toLowerCase().split(/\s+/).filter(Boolean)
  const matches = rows.filter(
    (row) => (!state || row.state === state) && words.every((word) => textOf(row).includes(word)),
  )
  const children = new Map(matches.map(({ planId }): [string | null, Row[]] => [planId, []]))
  for (const row of matches) children.get(row.parentPlanId)?.unshift(row)
  const listed: { row: Row; depth: number }[] = []
  const add = (row: Row, depth: number): void => {
    listed.push({ row, depth })
    for (const child of children.get(row.planId) ?? []) add(child, depth + 1)
  }
  for (const row of matches) if (!children.has(row.parentPlanId)) add(row, 0)
  return listed
})

function follow(signal: AbortSignal): Promise<void> {
  const rows = new Map<string, Row>()
  // After a reconnection the old list stays up until the new one is whole.
  let isShown = $rows.get().size === 0
  return stream<RowChanges>('plans', signal, (batches) => {
    for (const batch of batches) {
      for (const row of batch.rows) rows.set(row.planId, row)
      for (const planId of batch.removed) rows.delete(planId)
    }
    const isCurrent = batches.some((batch) => batch.isCurrent)
    isShown ||= isCurrent
    if (isShown) $rows.set(new Map(rows))
    if (isCurrent) $connection.set('live')
  })
}

function visibilityChange(): Promise<unknown> {
  return new Promise((resolve) => document.addEventListener('visibilitychange', resolve, { once: true }))
}

/** A browser shares six connections among all of a server's tabs, so one that is hidden gives up its own. */
export async function followPlans(): Promise<void> {
  let link = new AbortController()
  document.addEventListener('visibilitychange', () => document.hidden && link.abort())
  for (;;) {
    link = new AbortController()
    if (document.hidden) await visibilityChange()
    const error: unknown = await follow(link.signal).catch((reason) => reason)
    if (error instanceof Refused && error.status === 401) return $connection.set('refused')
    $connection.set(link.signal.aborted ? 'connecting' : 'lost')
    if (!link.signal.aborted) await new Promise((resolve) => setTimeout(resolve, RECONNECT_MS))
  }
}
