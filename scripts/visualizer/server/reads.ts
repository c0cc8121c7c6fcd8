import type { ApplyOptions, DiffOptions, LogEntry, PlanHandle } from '../../../index.ts'
import type { Changes } from '../protocol.ts'

const MAX_PATCH_CHARACTERS = 512 * 1024
const MAX_FILE_PATCH_CHARACTERS = 16 * 1024 * 1024
const MAX_BACKLOG_CHARACTERS = 256 * 1024

function rangeOf(query: URLSearchParams): DiffOptions {
  const [from, to, expectFiles] = ['from', 'to', 'expectFiles'].map((name) => query.get(name) ?? undefined)
  return { from, to, expectFiles }
}

async function selectionOf(plan: PlanHandle, query: URLSearchParams): Promise<DiffOptions> {
  const path = query.get('path')
  if (path !== null) return { paths: [path], renames: true }
  const { only, except } = query.has('asked') ? (await plan.review()).apply : ({} as ApplyOptions)
  return { paths: only, except, patch: query.get('patch') !== 'no' }
}

/**
 * All the files, with the start of their patch or with `?patch=no` none of it. `?asked` keeps to those that the last
 * apply was asked for, and `?path=` to one, whose patch is then whole.
 */
export async function changes(plan: PlanHandle, query: URLSearchParams): Promise<Changes> {
  const { files, patch } = await plan.diff({ ...rangeOf(query), ...(await selectionOf(plan, query)) })
  const limit = query.has('path') ? MAX_FILE_PATCH_CHARACTERS : MAX_PATCH_CHARACTERS
  return { files, patch: patch.slice(0, limit), isCut: patch.length > limit }
}

/** The end of what has been printed, in one piece, and then what follows until the plan is at rest. */
export async function* logs(plan: PlanHandle, signal: AbortSignal): AsyncGenerator<LogEntry[]> {
  const tail: LogEntry[] = []
  let [seen, characters] = [0, 0]
  for await (const entry of plan.streamLogs({ signal })) {
    seen++
    tail.push(entry)
    characters += entry.text.length
    while (characters > MAX_BACKLOG_CHARACTERS && tail.length > 1) characters -= tail.shift()?.text.length ?? 0
  }
  yield tail
  for await (const entry of plan.streamLogs({ follow: true, signal })) if (--seen < 0) yield [entry]
}
