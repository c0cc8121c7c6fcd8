import { atom, computed } from 'nanostores'

/** The address after its `#`: `/`, `/simulator` or `/plans/ID`, and the list's filter as `?q=`. */
const $hash = atom(location.hash)
addEventListener('hashchange', () => $hash.set(location.hash))

export const $path = computed($hash, (hash) => hash.slice(1).split('?')[0] || '/')
export const $planId = computed($path, (path) => /^\/plans\/(\w+)$/.exec(path)?.[1] ?? null)
export const $filter = computed($hash, (hash) => new URLSearchParams(/\?(.*)/.exec(hash)?.[1]).get('q') ?? '')

/** Every link keeps the filter. */
export function addressOf(path: string, filter = $filter.get()): string {
  return `#${path}${filter && `?q=${encodeURIComponent(filter).replaceAll(/%3A|%2F|%3D/g, decodeURIComponent)}`}`
}

export function linkTo(planId: string): string {
  return addressOf(`/plans/${planId}`)
}

/** Typing adds nothing to the browser's history. */
export function setFilter(filter: string): void {
  history.replaceState(null, '', addressOf($path.get(), filter))
  $hash.set(location.hash)
}
