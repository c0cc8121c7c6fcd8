import { atom, computed } from 'nanostores'
import { boxOf, idOf } from '../../chart/trace.ts'
import { HEARTBEAT_MS, type Need, type Row, type RowChanges } from '../../protocol.ts'
import { Refused, stream } from './api.ts'
import { matcherOf } from './filter.ts'
import { $filter } from './route.ts'

const RECONNECT_MS = 500
const SILENCE_MS = 3 * HEARTBEAT_MS
/** Those that hold up work come first. */
const NEEDS: Need[] = ['approval', 'question', 'failure', 'apply', 'execute', 'resume', 'children']

export const $connection = atom<'connecting' | 'live' | 'lost' | 'refused'>('connecting')
export const $isLost = computed($connection, (connection) => connection === 'lost')
export const $rows = atom<ReadonlyMap<string, Row>>(new Map())

export const $counts = computed($rows, (rows) => {
  const counts = new Map<string, number>()
  for (const row of rows.values()) {
    const box = boxOf(idOf(row))
    counts.set(box, (counts.get(box) ?? 0) + 1)
  }
  return counts
})

export const $newestFirst = computed($rows, (rows) => [...rows.values()].sort((a, b) => (a.planId < b.planId ? 1 : -1)))

/** The rows that match, each child under its parent unless that is filtered out. */
export const $listed = computed([$newestFirst, $filter], (rows, filter) => {
  const matches = rows.filter(matcherOf(filter))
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

/** The plans that wait for a person. A parent is one only when no child is left to wait for. */
export const $inbox = computed($newestFirst, (rows) => {
  const isOpen = ({ state, need }: Row): boolean => state === 'processing' || (state === 'paused' && need !== 'resume')
  const heldUp = new Set(rows.filter(isOpen).map(({ parentPlanId }) => parentPlanId))
  const waiting = rows.filter(({ need, planId, parentPlanId }) =>
    need === 'resume' ? !parentPlanId : need !== 'children' || !heldUp.has(planId),
  )
  return NEEDS.flatMap((need) => waiting.filter((row) => row.need === need))
})

/** Ends when the stream does, or has been silent for too long. */
function follow(hidden: AbortSignal): Promise<void> {
  const frozen = new AbortController()
  let watchdog: ReturnType<typeof setTimeout> | undefined
  function listen(): void {
    clearTimeout(watchdog)
    watchdog = setTimeout(() => frozen.abort(), SILENCE_MS)
  }
  listen()
  const rows = new Map<string, Row>()
  // After a reconnection the old list stays up until the new one is whole.
  let isShown = $rows.get().size === 0
  return stream<RowChanges>('plans?heartbeat', AbortSignal.any([hidden, frozen.signal]), (news) => {
    listen()
    const batches = news.filter((batch) => batch.isCurrent || batch.rows.length > 0)
    if (batches.length === 0) return
    for (const batch of batches) {
      for (const row of batch.rows) rows.set(row.planId, row)
      for (const planId of batch.removed) rows.delete(planId)
    }
    const isCurrent = batches.some((batch) => batch.isCurrent)
    isShown ||= isCurrent
    if (isShown) $rows.set(new Map(rows))
    if (isCurrent) $connection.set('live')
  }).finally(() => clearTimeout(watchdog))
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
