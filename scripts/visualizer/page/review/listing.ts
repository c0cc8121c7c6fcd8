import type { ApplyOptions, Diff, DiffOptions } from '../../../../index.ts'
import type { Changes } from '../../protocol.ts'
import { get } from '../state/api.ts'

export type File = Diff['files'][number]
export type Range = Pick<DiffOptions, 'from' | 'to' | 'expectFiles'>

/** The files of a diff. Each one's lines are asked for by the same range, and so cannot be of other files. */
export interface Listing {
  planId: string
  range: Range
  /** In the order of the tree. A rename is here once, under its new path. */
  files: File[]
}

export const isFolder = ({ path }: File): boolean => path.endsWith('/')

function ask(planId: string, query: Record<string, string | undefined>, signal: AbortSignal): Promise<Changes> {
  const given = Object.entries(query).filter((pair): pair is [string, string] => pair[1] !== undefined)
  return get(`plans/${planId}/diff?${new URLSearchParams(given)}`, signal)
}

/** Folders come before the files beside them. */
const orderOf = ({ path }: File): string => path.replaceAll(/([^/]*)\//g, '\0$1\0')

export async function list(planId: string, range: Range, signal: AbortSignal): Promise<Listing> {
  const { files } = await ask(planId, { ...range, patch: 'no' }, signal)
  const moved = new Set(files.map(({ renamedFrom }) => renamedFrom))
  const shown = files.filter(({ path, status }) => status !== 'deleted' || !moved.has(path))
  return { planId, range, files: shown.sort((a, b) => (orderOf(a) < orderOf(b) ? -1 : 1)) }
}

/** The files that the plan's last apply was asked to leave out. */
export async function leftOutOf({ planId, range, files }: Listing, signal: AbortSignal): Promise<Set<string>> {
  const asked = new Set((await ask(planId, { ...range, patch: 'no', asked: '' }, signal)).files.map(({ path }) => path))
  return new Set(files.filter((file) => !isFolder(file) && !asked.has(file.path)).map(({ path }) => path))
}

/** The ticks as options of an apply, by whichever list is shorter. A folder's own change goes with the files in it. */
export function selectionOf({ files }: Listing, leftOut: ReadonlySet<string>): Pick<ApplyOptions, 'only' | 'except'> {
  const except = files.map(({ path }) => path).filter((path) => leftOut.has(path))
  if (except.length === 0) return {}
  const isTicked = (file: File): boolean =>
    isFolder(file) ? !except.some((path) => path.startsWith(file.path)) : !leftOut.has(file.path)
  const only = files.filter(isTicked).map(({ path }) => path)
  // A name with a star is also a pattern, and must not bring in a file that was left out.
  if (only.some((path) => path.includes('*'))) return { only, except }
  return only.length <= except.length || except.some((path) => path.includes('*')) ? { only } : { except }
}

/** A browser has six connections to a server, and the page needs the others to stay live. */
const lanes: Promise<unknown>[] = [Promise.resolve(), Promise.resolve()]

export function patchOf({ planId, range }: Listing, path: string, signal: AbortSignal): Promise<Changes> {
  const answer = Promise.resolve(lanes.shift()).then(() => ask(planId, { ...range, path }, signal))
  lanes.push(answer.catch(() => {}))
  return answer
}
