import { atom } from 'nanostores'

const read = (): string | null => /^#\/plans\/(\w+)$/.exec(location.hash)?.[1] ?? null

/** The plan that the address names. */
export const $planId = atom(read())
addEventListener('hashchange', () => $planId.set(read()))

export function linkTo(planId: string): string {
  return `#/plans/${planId}`
}
