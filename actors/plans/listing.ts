import type { Entry } from '../../store/journal.ts'
import type { Damage, Store } from '../../store/store.ts'

const PAGE = 256

/** The plans that have all these terms, newest first. Those that cannot be read are put in `damaged`. */
export async function* entriesWith(
  store: Store,
  terms: string[],
  { before, pageSize = PAGE, damaged = [] }: { before?: string; pageSize?: number; damaged?: Damage[] } = {},
): AsyncGenerator<Entry> {
  const limit = Math.min(pageSize, PAGE)
  for (let cursor = before; ; ) {
    const page = await store.list({ terms, before: cursor, limit })
    damaged.push(...page.damaged)
    yield* page.plans as Entry[]
    const ids = [...page.plans.map(({ id }) => id), ...page.damaged.flatMap(({ planId }) => planId ?? [])]
    if (ids.length < limit) return
    cursor = ids.sort()[0]
  }
}
